#pragma once

#include <cstdint>
#include <vector>

#include "scheduler/planner.hpp"

namespace plait {

struct PredictedRoute {
  Route route;
  std::uint64_t bytes = 0;
};

// One message of a given size, as the runtime would divide it.
struct Prediction {
  double seconds = 0;
  std::vector<PredictedRoute> routes;   // their bytes add up to the message
  std::vector<RejectedRoute> rejected;  // routes of the plan that this message leaves unused
};

// `bytes` must not be zero.
Prediction predict_message(const PairPlan& plan, const CopyCosts& costs, std::uint64_t bytes);

}  // namespace plait
