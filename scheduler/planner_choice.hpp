#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/planner_sharing.hpp"
#include "scheduler/resources.hpp"

namespace plait {

// A further route has to make its pair this much faster. Less is lost again in the calls that drive it.
inline constexpr double kWorthwhileGain = 0.04;

// One flow for each pair, on its stock route.
std::vector<Flow> stock_flows(Resources& resources, std::span<const Pair> pairs);

// The routes to switch on while all of `pairs` are moving bytes, with the rates that fair sharing gives them.
// The first flows are the pairs' stock routes, in order. No pair is slower than with those alone.
std::vector<Flow> choose_flows(Resources& resources, std::span<const Pair> pairs);

// The link or engine of the route that a direct copy of `direct` keeps to itself, if any.
std::optional<int> reserved_by(const Resources& resources, const RouteUses& direct, const RouteUses& route);

}  // namespace plait
