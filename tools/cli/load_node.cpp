#include "tools/cli/load_node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "scheduler/builtin_nodes.hpp"

namespace plait::cli {

void add_node_options(CLI::App& /*command*/, NodeChoice& /*choice*/) {}

Node load_node(const NodeChoice& choice) {
  if (const Node* node = builtin_node(choice.name)) return *node;
  throw BadNode(fmt::format("unknown node {:?}; choose {}", choice.name,
                            fmt::join(builtin_nodes() | std::views::transform(&Node::name), ", ")));
}

}  // namespace plait::cli
