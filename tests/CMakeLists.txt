add_library(plait_test_support STATIC support/command.cpp support/hosts.cpp)
target_link_libraries(plait_test_support PUBLIC GTest::gtest GTest::gmock fmt::fmt plait_process)
target_compile_definitions(plait_test_support PUBLIC
  PLAIT_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" PLAIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(plait_test_support PRIVATE PLAIT_SANITIZER_RUNTIME="${PLAIT_SANITIZER_RUNTIME}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

include(GoogleTest)

# plait_test(NAME [WITHOUT_PROGRAMS] SOURCES ... LIBRARIES ...): a GoogleTest program, each of whose cases is a
# test "NAME.Suite.Case".
function(plait_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "WITHOUT_PROGRAMS" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} plait_test_support GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -Og)  # they build in half the time
  if(NOT arg_WITHOUT_PROGRAMS)
    add_dependencies(${name}_tests programs)
  endif()
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" ENVIRONMENT_MODIFICATION "PLAIT_PROFILE=set:none")
endfunction()

add_subdirectory(importers)
add_subdirectory(scheduler)
add_subdirectory(explain)
add_subdirectory(discovery)
add_subdirectory(measurement)
add_subdirectory(virtual_node)
add_subdirectory(runtime)
add_subdirectory(gpu_check)
add_subdirectory(promises)
if(ucx_FOUND AND MPI_FOUND)
  add_subdirectory(benchmarks)
  add_subdirectory(doctor)
  add_subdirectory(ucx_plugin)
  add_subdirectory(mpi_hooks)
  add_subdirectory(amd)
  add_subdirectory(tools)
  add_subdirectory(install)
endif()
if(PLAIT_LIBFABRIC_INCLUDE_DIR)
  add_subdirectory(fabric)
endif()
