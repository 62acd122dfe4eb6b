#include <gmock/gmock.h>

#include "tests/support/command.hpp"

namespace plait::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class GpuCheck : public testing::Test {
 protected:
  Outcome check(Words arguments, const Words& variables = {}) const {
    arguments.insert(arguments.begin(), {PLAIT_BIN_DIR "/plait-gpu-check", "--output", file_.string()});
    return run(arguments, variables);
  }
  std::string report() const { return read_file(file_); }

 private:
  ScratchFolder folder_;
  std::filesystem::path file_ = folder_.path() / "a report.txt";
};

TEST_F(GpuCheck, RunsTheTransfersAndSaysWhatItSkippedAndWhy) {
  const Outcome outcome = check({"--virtual", "a100x4", "--only", "transfers"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(report(),
              AllOf(HasSubstr("VIRTUAL node a100x4, 4 GPUs"), HasSubstr("[  PASSED  ] 11 tests"),
                    HasSubstr("passed   transfers"), HasSubstr("skipped  pair: left out by --only")));
}

TEST_F(GpuCheck, AFailedStepFailsTheRun) {
  const Outcome outcome =
      check({"--virtual", "a100x4", "--only", "contract"}, {"VIRTUAL_NODE_FAULTS=no-pinning"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(report(), HasSubstr("FAILED   driver contract"));
}

TEST_F(GpuCheck, StartsNothingWhenTheTimeIsUp) {
  EXPECT_EQ(check({"--virtual", "a100x4", "--seconds", "1"}).status, 0);
  EXPECT_THAT(report(), AllOf(HasSubstr("skipped  one GPU: no time is left"),
                              HasSubstr("skipped  sanitizer: needs a real GPU")));
}

TEST_F(GpuCheck, AnUnknownNodeGetsOneLine) {
  const Outcome outcome = check({"--virtual", "a100x5"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::MatchesRegex("plait-gpu-check: [^\n]*a100x5[^\n]*\n"));
}

}  // namespace
}  // namespace plait::test
