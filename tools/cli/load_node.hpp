#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "scheduler/node.hpp"

namespace plait::cli {

// How a command was told which node to work on.
struct NodeChoice {
  std::string name;  // a built-in name or a file; empty for this machine
};

// Adds the options that complete a file's description. The command adds the one that sets `name`.
void add_node_options(CLI::App& command, NodeChoice& choice);

// Throws BadNode.
Node load_node(const NodeChoice& choice);

}  // namespace plait::cli
