#pragma once

#include <CLI/CLI.hpp>

namespace plait::cli {

// Each adds one subcommand. A subcommand reports bad input by throwing, with a message of one line.
void add_run(CLI::App& app);
void add_topo(CLI::App& app);
void add_explain(CLI::App& app);
void add_measure(CLI::App& app);
void add_doctor(CLI::App& app);
void add_tune(CLI::App& app);
void add_compare(CLI::App& app);
void add_forecast(CLI::App& app);
void add_report(CLI::App& app);
void add_manual(CLI::App& app);

}  // namespace plait::cli
