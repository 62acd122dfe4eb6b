// Two ways to sweep a slab that lives on a GPU. Each writes the inner rows of `to`, waits for that to end,
// and returns the sum of the squares of the changes.
#pragma once

#include <memory>

#include "benchmarks/common/gpu.hpp"
#include "benchmarks/jacobi/stencil.hpp"

namespace plait::bench {

// For a driver that runs no kernels.
double sweep_on_host(const Slab& slab, const DeviceBuffer& from, const DeviceBuffer& to);

class SweepKernel {
 public:
  SweepKernel();
  double operator()(Slab slab, const DeviceBuffer& from, const DeviceBuffer& to) const;

 private:
  struct Unload {
    void operator()(CUmodule module) const { cuModuleUnload(module); }
  };
  std::unique_ptr<CUmod_st, Unload> module_;
  CUfunction function_ = nullptr;
  DeviceBuffer sums_;
};

}  // namespace plait::bench
