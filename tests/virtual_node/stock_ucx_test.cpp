// Unmodified Open MPI and UCX on the virtual node. The rates are in logical time.
#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/command.hpp"

namespace plait::test {
namespace {

// In GB/s, one for each size. The benchmark checks every byte.
std::vector<double> stock_rates(const char* node, const char* ranks, const Words& arguments) {
  Words words{
      "run", "--virtual", node, "--stock", "--", "mpirun", "-n", ranks, PLAIT_BIN_DIR "/plait-bandwidth"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run_plait(words);
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_EQ(outcome.err, "");
  std::vector<double> rates;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    double size = 0;
    double megabytes = 0;
    EXPECT_TRUE(std::istringstream(line) >> size >> megabytes) << line;
    rates.push_back(megabytes / 1e3);
  }
  return rates;
}

auto within(double share, double rate) { return testing::DoubleNear(rate, share * rate); }

// The figures are those of a published run of osu_bw on two A100s with four NVLinks between them.
TEST(StockUcx, FollowsTheCurveOfRealA100sWithinATenth) {
  EXPECT_THAT(stock_rates("a100x4", "2",
                          {"--window", "64", "--sizes", "512K,1M,4M,32M", "--iterations", "1", "--warmup",
                           "1", "--memory", "64M"}),
              testing::ElementsAre(within(0.1, 61), within(0.1, 74), within(0.1, 88), within(0.1, 93)));
}

TEST(StockUcx, FourRanksRepeatTheirFigure) {
  const Words arguments{"--pattern", "all-to-all", "--sizes", "1M", "--iterations", "5"};
  const std::vector<double> first = stock_rates("v100x4", "4", arguments);
  ASSERT_EQ(first.size(), 1);
  EXPECT_GT(first[0], 6 * 48.3) << "the twelve pairs have a link each";
  EXPECT_THAT(stock_rates("v100x4", "4", arguments), testing::ElementsAre(within(0.01, first[0])));
}

TEST(StockUcx, PatchesTheDriverAndRunsItsOwnBenchmark) {
  const Outcome outcome = run_plait({"run", "--virtual", "a100x4", "--stock", "--", "ucx_perftest", "-l",
                                     "-m", "cuda", "-t", "tag_bw", "-s", "65536", "-n", "20", "-w", "2"},
                                    {"UCX_MEM_LOG_LEVEL=info"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out + outcome.err,
              testing::ContainsRegex("bistro: installed [1-9][0-9]* on driver API"));
}

}  // namespace
}  // namespace plait::test
