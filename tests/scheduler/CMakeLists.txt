plait_test(scheduler
  SOURCES
    claims_test.cpp
    contention_test.cpp
    node_test.cpp
    planner_prediction_test.cpp
    planner_test.cpp
    rails_test.cpp
    random_traffic.cpp
    rate_estimate_test.cpp
    resources_test.cpp
    route_test.cpp
    traffic_plan_test.cpp
  LIBRARIES plait_scheduler rapidcheck
)
