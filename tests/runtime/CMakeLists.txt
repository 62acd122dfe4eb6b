add_library(plait_runtime_test_support STATIC buffer.cpp client.cpp job.cpp)
target_link_libraries(plait_runtime_test_support PUBLIC
  plait plait_paths plait_virtual_test_support plait_virtual_core plait_virtual_cuda plait_virtual_nvml)

# Through the C API, in forked processes on a virtual node.
plait_test(transfers SOURCES property_test.cpp LIBRARIES plait_runtime_test_support)
