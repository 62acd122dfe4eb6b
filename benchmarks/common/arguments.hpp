#pragma once

#include <CLI/CLI.hpp>

#include "benchmarks/common/ranks.hpp"

namespace plait::bench {

// Makes an option take "10ms" and store seconds.
inline CLI::Option* as_duration(CLI::Option* option) {
  const std::map<std::string, double> units{{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}};
  return option->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED, "s|ms|us"))
      ->check(CLI::Range(0.0, 3600.0).description(""));
}

inline void add_gpus_option(CLI::App& app, std::vector<int>& gpus) {
  app.add_option("--gpus", gpus, "The GPUs of a node's ranks, as in 0,5; by default each takes the next")
      ->delimiter(',')
      ->check(CLI::Range(0, 1023));
}

// For an MPI program. Returns false if it was only asked for help.
inline bool parse_on_every_rank(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    if (my_rank() == 0) app.exit(request);
    return false;
  } catch (const std::exception& error) {
    throw BadUsage(error.what());
  }
}

}  // namespace plait::bench
