#pragma once

#include <memory>

#include "runtime/runtime.hpp"

namespace plait {

// An opened key.
class Remote {
 public:
  // Throws unless some route to the key's memory is known to work.
  Remote(std::shared_ptr<Runtime> runtime, const Key& key);

  const Key& key() const { return key_; }
  bool detoured() const { return usual_.peering->has_direct_route() && usual_.mapped == 0; }

  // From the device that holds the local end of a transfer.
  Reach reach_from(gpu::Address local) const;

 private:
  std::shared_ptr<Runtime> runtime_;
  Key key_;
  Reach usual_;  // from the device that seemed likely when the key was opened
};

}  // namespace plait
