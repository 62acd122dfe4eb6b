#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plait::bench {

// A rank that sends to another in every exchange.
struct Flow {
  int from = 0;
  int to = 0;
  bool operator==(const Flow&) const = default;
};

std::vector<std::string> pattern_names();

// The first two patterns are between ranks 0 and 1, and leave any others idle.
std::vector<Flow> flows_of(std::string_view pattern, int ranks);

}  // namespace plait::bench
