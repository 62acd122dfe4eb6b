#include "tests/tools/asking.hpp"

namespace plait::test {
namespace {

using testing::HasSubstr;

class Tune : public testing::Test {
 protected:
  json tune(const Words& arguments, const Words& variables = {}) const {
    return answer_to(on("a100x4", Words{"tune", "--json", "--iterations", "1", "-o", file_} + arguments),
                     variables);
  }

  ScratchFolder folder_;
  std::string file_ = folder_.path() / "it's tuned.sh";
};

TEST_F(Tune, MendsABadSettingAndWritesAFileToSource) {
  const json tuned = tune({"--sizes", "4M,16M"}, {"PLAIT_RELAY_FROM=1G"});
  EXPECT_EQ(tuned.at("settings").at("PLAIT_RELAY_FROM"), "8M");
  EXPECT_GT(tuned.at("gain"), 1.1);
  EXPECT_LT(tuned.at("trials").get<int>() * 10, tuned.at("combinations"));
  const Outcome sourced =
      run({"sh", "-c", R"(. "$0" && echo "$PLAIT_RELAY_FROM" && cat "$PLAIT_PROFILE")", file_});
  EXPECT_THAT(sourced.out, testing::StartsWith("8M\n"));
  EXPECT_THAT(sourced.out, HasSubstr("plait_profile"));
}

TEST_F(Tune, GoesOnFromWhereTheTimeRanOut) {
  const Words arguments{"--sizes", "1M", "--budget", "1"};
  const json first = tune(arguments);
  ASSERT_TRUE(first.at("ran_out_of_time"));
  const json second = tune(arguments);
  EXPECT_EQ(second.at("recalled"), first.at("history").size());
  EXPECT_GT(second.at("history").size(), first.at("history").size());
}

TEST_F(Tune, TakesItsSizesAndPatternFromAJob) {
  const json tuned = tune({"--budget", "1", "--", "mpirun", "-n", "3", PLAIT_BIN_DIR "/plait-bandwidth",
                           "--flows", "2:0,1:2", "--sizes", "3M", "--window", "2", "-i", "1"});
  EXPECT_EQ(tuned.at("sizes"), json::array({3 << 20}));
  EXPECT_EQ(tuned.at("flows"), json::parse(R"([{"from": 1, "to": 2}, {"from": 2, "to": 0}])"));
  EXPECT_EQ(tuned.at("window"), 2);
}

TEST_F(Tune, SaysWhenAJobSendsNothing) {
  const Outcome outcome = run_plait(on("a100x4", {"tune", "-o", file_, "--", "true"}));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("Plait carried nothing"));
  EXPECT_FALSE(std::filesystem::exists(file_));
}

}  // namespace
}  // namespace plait::test
