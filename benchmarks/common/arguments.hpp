#pragma once

#include <CLI/CLI.hpp>

#include "benchmarks/common/ranks.hpp"

namespace plait::bench {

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
