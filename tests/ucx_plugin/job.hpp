#pragma once

#include <cstdint>
#include <string>

#include "tests/support/command.hpp"

namespace plait::test {

struct RouteBytes {
  std::uint64_t direct = 0;
  std::uint64_t relay = 0;
  std::uint64_t host = 0;
  std::uint64_t fabric = 0;
  std::uint64_t total() const { return direct + relay + host + fabric; }
};

struct JobOutcome : Outcome {
  RouteBytes bytes;  // summed over the ranks
};

// Runs `plait run OPTIONS -- COMMAND`.
JobOutcome run_counting(const Words& options, const Words& command, const Words& variables = {});
// The same, failing the test unless it ends with status 0.
JobOutcome run_well(const Words& options, const Words& command, const Words& variables = {});

Words mpirun(const Words& ranks, const std::string& launcher = "mpirun");
inline JobOutcome run_job(const Words& options, const Words& ranks, const Words& variables = {}) {
  return run_well(options, mpirun(ranks), variables);
}

// One of those built from programs/.
inline std::string program(const std::string& name) { return PLAIT_TEST_PROGRAMS "/" + name; }

inline const Words kA100{"--virtual", "a100x4"};

// mpirun's words for ranks of plait-bandwidth, which fails if a byte is wrong. They make three exchanges a
// size.
Words bandwidth(int ranks, const Words& arguments);
inline constexpr std::uint64_t kExchanges = 3;

}  // namespace plait::test
