add_executable(plait-planner-cost cost.cpp)
target_link_libraries(plait-planner-cost PRIVATE plait_scheduler benchmark::benchmark_main)
add_dependencies(programs plait-planner-cost)
