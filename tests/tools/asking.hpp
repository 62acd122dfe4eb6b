#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/command.hpp"

namespace plait::test {

using nlohmann::json;

// The arguments that run a command of `plait` on a virtual node.
inline Words on(const std::string& node, const Words& command) {
  return Words{"run", "--virtual", node, "--", PLAIT_BIN_DIR "/plait"} + command;
}

inline json answer_to(const Words& arguments, const Words& variables = {}) {
  const Outcome outcome = run_plait(arguments, Words{"OMPI_MCA_btl=^ofi"} + variables);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(outcome.out);
}

}  // namespace plait::test
