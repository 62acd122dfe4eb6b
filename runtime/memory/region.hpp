#pragma once

#include <map>
#include <memory>
#include <optional>

#include "paths/gpu/driver.hpp"
#include "runtime/memory/key.hpp"

namespace plait {

class Device;

// A range that peers may read and write. The engine's lock guards it.
struct Region {
  gpu::Address address = 0;  // as peers name it
  std::uint64_t length = 0;
  gpu::Address data = address;  // where its bytes are

  // For the fabric, which copies with no peering to say where.
  std::shared_ptr<Device> device{};
  std::optional<gpu::Allocation> allocation{};

  int copies = 0;  // that this process has running on it
  bool closed = false;
  std::uint64_t served = 0;  // bytes that peers have asked for over the fabric

  bool holds(gpu::Address begin, std::uint64_t bytes) const { return lies_in(begin, bytes, address, length); }
  gpu::Address place_of(gpu::Address named) const { return data + (named - address); }
};

using Regions = std::map<std::uint64_t, std::shared_ptr<Region>>;

// Counts as one of a region's copies for as long as it lives.
class RegionUse {
 public:
  explicit RegionUse(std::shared_ptr<Region> region) : region_(std::move(region)) { ++region_->copies; }
  ~RegionUse() { --region_->copies; }
  RegionUse(const RegionUse&) = delete;
  RegionUse& operator=(const RegionUse&) = delete;

  const Region& region() const { return *region_; }

 private:
  std::shared_ptr<Region> region_;
};

}  // namespace plait
