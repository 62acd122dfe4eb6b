# The node description alone, which is all that the virtual node may use of the scheduler.
add_library(plait_node STATIC node.cpp node_json.cpp builtin_nodes.cpp)
target_link_libraries(plait_node PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(plait_node PROPERTIES PLAIT_UNSANITIZED ON)

add_library(plait_scheduler STATIC
  claims.cpp
  contention.cpp
  forecast.cpp
  link_rates.cpp
  rail_claims.cpp
  rails.cpp
  rate_estimate.cpp
  planner.cpp
  planner_bypass.cpp
  planner_choice.cpp
  planner_prediction.cpp
  planner_reasons.cpp
  planner_sharing.cpp
  profile.cpp
  resources.cpp
  route.cpp
  sizes.cpp
  traffic.cpp
  traffic_balance.cpp
  traffic_plan.cpp
)
target_link_libraries(plait_scheduler PUBLIC plait_node)
