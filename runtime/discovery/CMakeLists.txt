add_library(plait_discovery STATIC
  discovery.cpp
  nvml.cpp
  pci_tree.cpp
  profile_store.cpp
)
target_link_libraries(plait_discovery
  PUBLIC plait_scheduler
  PRIVATE plait_cuda_headers hwloc::hwloc ${CMAKE_DL_LIBS})
