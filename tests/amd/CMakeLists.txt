plait_test(amd
  SOURCES ../ucx_plugin/job.cpp discovery_test.cpp jobs_test.cpp real_library_test.cpp
  LIBRARIES plait_discovery plait_gpu nlohmann_json::nlohmann_json)
target_compile_definitions(amd_tests PRIVATE PLAIT_TEST_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}")

# They stand for a user's programs, and are preloaded with the virtual node.
add_executable(amd_uct programs/uct.cpp)
target_link_libraries(amd_uct PRIVATE plait_cuda_on_hip ucx::ucp ucx::uct ucx::ucs)
add_executable(amd_copy_rate programs/copy_rate.cpp)
target_link_libraries(amd_copy_rate PRIVATE plait_cuda_on_hip)
add_library(amd_aware_mpi MODULE programs/aware_mpi.cpp)
target_link_libraries(amd_aware_mpi PRIVATE plait_cuda_on_hip MPI::MPI_CXX)
set_target_properties(amd_uct amd_copy_rate amd_aware_mpi PROPERTIES PLAIT_UNSANITIZED ON
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(amd_tests amd_uct amd_copy_rate amd_aware_mpi gpu_check)
