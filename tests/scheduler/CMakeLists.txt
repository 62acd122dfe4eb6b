plait_test(scheduler
  SOURCES
    node_test.cpp
    planner_prediction_test.cpp
    planner_test.cpp
    random_traffic.cpp
    resources_test.cpp
    route_test.cpp
    traffic_plan_test.cpp
  LIBRARIES plait_scheduler rapidcheck
)
