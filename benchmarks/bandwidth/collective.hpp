#pragma once

#include <vector>

#include "benchmarks/bandwidth/operation.hpp"
#include "benchmarks/common/gpu.hpp"

namespace plait::bench {

// A broadcast from rank 0, or an allreduce by exclusive or, which suits any size and is exact in any order.
class Collective final : public Operation {
 public:
  enum class Kind { broadcast, allreduce };

  Collective(Kind kind, std::size_t size) : kind_(kind), source_(size), result_(size) {}

  void prepare(std::uint64_t round) override;
  void run() override;
  void verify(std::uint64_t round) override;

 private:
  // The exclusive or of those ranks' payloads.
  std::vector<std::uint64_t> combined(int first_rank, int end_rank, std::uint64_t round) const;

  Kind kind_;
  DeviceBuffer source_;
  DeviceBuffer result_;
};

}  // namespace plait::bench
