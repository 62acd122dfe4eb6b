#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/command.hpp"

namespace plait::test {

// `plait` must print nothing but one line of error, which has each of `parts`.
inline void expect_refusal(const Words& arguments, const Words& parts, int status = 2) {
  const Outcome outcome = run_plait(arguments);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, testing::HasSubstr(part));
}

}  // namespace plait::test
