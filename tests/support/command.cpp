#include "tests/support/command.hpp"

namespace plait::test {

Outcome run_plait(const Words& arguments, const Words& variables) {
  return run(Words{PLAIT_BIN_DIR "/plait"} + arguments, variables);
}

}  // namespace plait::test
