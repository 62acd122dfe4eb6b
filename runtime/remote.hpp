#pragma once

#include <memory>

#include "runtime/runtime.hpp"

namespace plait {

// An opened key.
class Remote {
 public:
  // Throws unless some route to the key's memory is known to work.
  Remote(std::shared_ptr<Runtime> runtime, const plait_key& key);

  // Of a key for the fabric, only the region and the range.
  const Key& key() const { return key_; }
  bool detoured() const { return usual_.peering && usual_.peering->has_direct_route() && usual_.mapped == 0; }

  std::uint64_t worthwhile_from() const;

  // From the device that holds the local end of a transfer.
  Reach reach_from(gpu::Address local, std::size_t length) const;

 private:
  std::shared_ptr<Runtime> runtime_;
  Key key_;
  Reach usual_;  // from the device that seemed likely when the key was opened
};

}  // namespace plait
