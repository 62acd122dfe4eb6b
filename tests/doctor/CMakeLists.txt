plait_test(doctor
  SOURCES
    checks_test.cpp
    command_test.cpp
  LIBRARIES plait_checks
)
add_dependencies(doctor_tests future_ucx hold_gpu)
target_compile_definitions(doctor_tests PRIVATE
  HOLD_GPU="$<TARGET_FILE:hold_gpu>" PLAIT_FUTURE_UCX="$<TARGET_FILE:future_ucx>")
