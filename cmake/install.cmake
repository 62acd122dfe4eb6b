# Each file goes where it is in the build tree. The component "checks" is what plait-gpu-check needs.
function(install_in_place component)
  foreach(target ${ARGN})
    if(NOT TARGET ${target})
      continue()
    endif()
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
    else()
      get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
    endif()
    file(RELATIVE_PATH to_lib ${folder} ${PROJECT_BINARY_DIR}/lib)
    file(RELATIVE_PATH destination ${PROJECT_BINARY_DIR} ${folder})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${to_lib}")
    install(TARGETS ${target} DESTINATION ${destination} COMPONENT ${component})
  endforeach()
endfunction()

install_in_place(plait plait plait_cli plait_ucx_plugin plait_ucx_preload plait_mpi_openmpi plait_mpi_mpich
  plait_virtual_core plait_virtual_cuda plait_virtual_cudart plait_virtual_nvml)
install(DIRECTORY runtime/include/plait TYPE INCLUDE COMPONENT plait)
install(FILES LICENSE DESTINATION share/doc/plait COMPONENT plait)

install_in_place(checks plait-bench plait-bandwidth plait-beside plait-call-cost plait-ceiling plait-chunk-cost
  plait-jacobi plait-link-drop plait-overhead plait_throttled driver_contract_tests gpu_transfer_tests)
install(PROGRAMS tools/gpu_check/plait-gpu-check TYPE BIN COMPONENT checks)
