#pragma once

#include <cstdint>

// Ranges for Nsight Systems, in the domain "Plait". With no profiler attached they cost a branch.
namespace plait::nvtx {

// `name` is a literal. The range may end on another thread.
std::uint64_t begin_range(const char* name, std::uint64_t bytes);
void end_range(std::uint64_t range);

}  // namespace plait::nvtx
