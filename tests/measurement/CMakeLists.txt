foreach(program hold_gpu measure_misled)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE plait_discovery plait_measurement)
endforeach()

plait_test(measurement
  SOURCES
    command_test.cpp
    figure_test.cpp
    recovery_test.cpp
    virtual_run.cpp
  LIBRARIES plait_measurement
)
target_compile_definitions(measurement_tests PRIVATE
  HOLD_GPU="$<TARGET_FILE:hold_gpu>" MEASURE_MISLED="$<TARGET_FILE:measure_misled>")
add_dependencies(measurement_tests hold_gpu measure_misled)
