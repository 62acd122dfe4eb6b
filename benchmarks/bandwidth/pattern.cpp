#include "benchmarks/bandwidth/pattern.hpp"

#include <algorithm>
#include <array>

namespace plait::bench {
namespace {

struct Pattern {
  std::string_view name;
  // `step` is how far round the ring the receiver is from the sender.
  bool (*sends)(int from, int step, int ranks);
};

constexpr std::array<Pattern, 6> kPatterns{{
    {"one-way", [](int from, int step, int) { return from == 0 && step == 1; }},
    {"both-ways", [](int from, int step, int ranks) { return from < 2 && (from + step) % ranks < 2; }},
    {"ring", [](int, int step, int) { return step == 1; }},
    {"ring-both-ways", [](int, int step, int ranks) { return step == 1 || step == ranks - 1; }},
    {"all-to-all", [](int, int, int) { return true; }},
    {"halves", [](int from, int step, int ranks) { return from < ranks / 2 && step == ranks / 2; }},
}};

}  // namespace

std::vector<std::string> pattern_names() {
  std::vector<std::string> names;
  names.reserve(kPatterns.size());
  for (const Pattern& pattern : kPatterns) names.emplace_back(pattern.name);
  return names;
}

std::vector<Flow> flows_of(std::string_view pattern, int ranks) {
  const Pattern& chosen =
      kPatterns.at(std::ranges::find(kPatterns, pattern, &Pattern::name) - kPatterns.begin());
  std::vector<Flow> flows;
  for (int step = 1; step < ranks; ++step) {
    for (int from = 0; from < ranks; ++from) {
      if (chosen.sends(from, step, ranks)) flows.push_back({from, (from + step) % ranks});
    }
  }
  return flows;
}

}  // namespace plait::bench
