plait_test(doctor
  SOURCES
    checks_test.cpp
    command_test.cpp
  LIBRARIES plait_checks
)
add_dependencies(doctor_tests future_ucx)
target_compile_definitions(doctor_tests PRIVATE PLAIT_FUTURE_UCX="$<TARGET_FILE:future_ucx>")
