#pragma once

#include <map>

#include "tools/virtual_node/core/system.hpp"

namespace plait::vnode {

// Device addresses, which fault when the CPU touches them. The lowest range that fits is handed out, so a
// freed address soon comes back, as it does from a real driver.
class AddressSpace {
 public:
  struct Range {
    Address base = 0;
    std::size_t size = 0;
  };

  // Throws Refusal.
  Address take(std::size_t size, std::size_t alignment);
  void give_back(Address base) { taken_.erase(base); }
  bool covers(Address address) const;
  // Empty if the address is in no range that was taken.
  Range range_at(Address address) const;

 private:
  Mapping reservation_;
  std::map<Address, std::size_t> taken_;
};

}  // namespace plait::vnode
