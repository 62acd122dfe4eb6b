#pragma once

#include <chrono>
#include <cstdint>

namespace plait::mpi {

struct Settings {
  std::uint64_t threshold;            // the smallest message that Plait moves
  std::uint64_t aside_limit;          // on a rank's bytes in flight, any of which may have to be set aside
  std::chrono::milliseconds timeout;  // for all ranks to show that they have the hook
};

// The PLAIT_MPI_ variables may be read once plait_open has found no fault with them.
enum class Source { variables, defaults };
Settings read_settings(Source source);

}  // namespace plait::mpi
