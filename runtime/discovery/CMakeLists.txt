add_library(plait_discovery STATIC
  discovery.cpp
  kfd.cpp
  nics.cpp
  pci_tree.cpp
  profile_store.cpp
)
target_include_directories(plait_discovery PRIVATE ../include)
target_link_libraries(plait_discovery PUBLIC plait_scheduler PRIVATE plait_gpu hwloc::hwloc ${CMAKE_DL_LIBS})
if(PLAIT_CUDA_INCLUDE_DIR)
  target_sources(plait_discovery PRIVATE nvml.cpp)
  target_link_libraries(plait_discovery PRIVATE plait_cuda_headers)
endif()
