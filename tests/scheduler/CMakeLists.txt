plait_test(scheduler
  SOURCES
    node_test.cpp
    route_test.cpp
  LIBRARIES plait_scheduler rapidcheck
)
