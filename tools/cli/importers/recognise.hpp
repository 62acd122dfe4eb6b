#pragma once

#include <optional>
#include <string_view>

#include "tools/cli/importers/facts.hpp"
#include "tools/cli/importers/import.hpp"

namespace plait::importers {

// A whole node, or else a topology, a benchmark's rates, or both pasted into one file.
struct Contents {
  std::optional<NotedNode> whole;
  std::optional<Facts> topology;
  std::optional<Facts> rates;
};

// Knows the format by the bytes alone. Throws BadNode.
Contents read_contents(std::string_view bytes);

}  // namespace plait::importers
