#pragma once

#include <string>
#include <vector>

namespace plait::test {

struct Outcome {
  int status = 0;  // as a shell reports it
  std::string out;
  std::string err;
};

using Words = std::vector<std::string>;

// Runs a program to its end, without a shell. `variables` are NAME=VALUE, added to the environment.
Outcome run(const Words& command, const Words& variables = {});

// The same for the built `plait`.
Outcome run_plait(Words arguments, const Words& variables = {});

}  // namespace plait::test
