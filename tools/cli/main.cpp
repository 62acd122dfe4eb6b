#include <fmt/format.h>

#include <cstdio>
#include <exception>

#include "tools/cli/commands.hpp"

namespace {

constexpr int kBadInput = 2;

int dispatch(int argc, char** argv) {
  CLI::App app("Sends each large GPU message over every useful route at once.", "plait");
  app.set_version_flag("--version", "plait " PLAIT_VERSION);
  app.require_subcommand(0, 1);
  plait::cli::add_run(app);
  plait::cli::add_topo(app);
  plait::cli::add_explain(app);
  plait::cli::add_measure(app);
  plait::cli::add_doctor(app);
  plait::cli::add_tune(app);
  plait::cli::add_compare(app);
  plait::cli::add_forecast(app);
  plait::cli::add_report(app);
  plait::cli::add_manual(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::RuntimeError& status) {
    return status.get_exit_code();
  }
  if (app.get_subcommands().empty()) fmt::print("{}", app.help());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plait: %s\n", error.what());
    return kBadInput;
  }
}
