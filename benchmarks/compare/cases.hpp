// What the tables of message rates measure, and the speed-ups that Plait aims for there.
#pragma once

#include <optional>

#include "benchmarks/compare/job.hpp"

namespace plait::bench {

// One kind of traffic, at several sizes.
struct Case {
  std::string name;
  std::string pattern;
  std::vector<std::uint64_t> sizes;
  std::map<std::uint64_t, double> targets{};
  int window = 1;
  bool all_ranks = false;  // otherwise two
  bool masked = false;
  Words arguments{};
  std::optional<std::uint64_t> preceded_by{};  // a size that is sent first and not shown
};

struct RateTable {
  std::string name;
  std::string description;
  Words nodes;
  std::vector<Case> (*cases)(const std::string& node);
  // A table with a floor holds every size to it, and runs a case's sizes in one job.
  std::optional<double> floor{};
  bool every_exchange = false;  // must reach the floor, and not only the median
};

const std::vector<RateTable>& rate_tables();

}  // namespace plait::bench
