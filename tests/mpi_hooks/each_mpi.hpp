#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/ucx_plugin/job.hpp"

namespace plait::test {

inline constexpr std::uint64_t kLarge = 4 << 20;  // a scenario's large message

// Open MPI with ob1, which is GPU-aware, or MPICH over libfabric, which is not. Neither uses UCX.
class Mpi {
 public:
  explicit Mpi(std::string family) : family_(std::move(family)) {}

  const std::string& family() const { return family_; }
  bool is_mpich() const { return family_ == "mpich"; }
  bool is_built() const { return std::filesystem::exists(built("scenarios")); }

  std::string hook() const { return PLAIT_BIN_DIR "/../lib/plait/" + family_ + "/libplait_mpi.so"; }
  std::string built(const std::string& name) const { return program(family_ + "/" + name); }
  std::string tool(const std::string& name) const;
  // The launcher's words for that many ranks of a scenario.
  Words scenario(const std::string& name, int ranks = 2) const {
    return {"-n", std::to_string(ranks), built("scenarios"), name};
  }

  // Runs the ranks on a virtual node. `options` are those of `plait run`.
  JobOutcome attempt(const Words& ranks, const Words& variables = {},
                     const Words& options = {"--mpi-hook"}) const;
  // The same, failing the test unless the job ends with status 0.
  JobOutcome run(const Words& ranks, const Words& variables = {},
                 const Words& options = {"--mpi-hook"}) const;

 private:
  std::string family_;
};

class EachMpi : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;

  Mpi mpi{GetParam()};
};

#define PLAIT_FOR_EACH_MPI(Suite)                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("openmpi", "mpich"), \
                           [](const auto& test) { return std::string(test.param); })

}  // namespace plait::test
