#include "runtime/measurement/figure.hpp"

#include <gtest/gtest.h>

#include <random>

namespace plait::measurement {
namespace {

TEST(Figure, IsTheMedianAndHalfTheQuartilesDistance) {
  const Figure figure = summarise({12, 900, 10, 1, 11});
  EXPECT_EQ(figure.median, 11);
  EXPECT_EQ(figure.spread, 1);
  EXPECT_EQ(summarise({4, 2}).median, 3);
}

TEST(Figure, IgnoresASlowFirstSampleAndStopsEarly) {
  int taken = 0;
  EXPECT_EQ(sample([&] { return taken++ == 0 ? 1 : 50; }).median, 50);
  EXPECT_EQ(taken, 5);
}

TEST(Figure, TakesMoreSamplesOfNoiseButNotForEver) {
  std::mt19937 random(1);
  int taken = 0;
  const Figure figure = sample([&] {
    ++taken;
    return static_cast<double>(80 + random() % 41);
  });
  EXPECT_EQ(taken, 41);
  EXPECT_NEAR(figure.median, 100, 8);
  EXPECT_NEAR(figure.spread, 10, 4);
}

}  // namespace
}  // namespace plait::measurement
