plait_test(explain
  SOURCES
    ../scheduler/random_traffic.cpp
    command_test.cpp
    matrix_test.cpp
    optimum_test.cpp
  LIBRARIES plait_explain
)
