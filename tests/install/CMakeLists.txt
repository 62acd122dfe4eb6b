plait_test(install SOURCES examples_test.cpp tree.cpp tree_test.cpp)
target_compile_definitions(install_tests PRIVATE
  PLAIT_BUILD_DIR="${PROJECT_BINARY_DIR}" PLAIT_CMAKE="${CMAKE_COMMAND}" PLAIT_READELF="${CMAKE_READELF}"
  PLAIT_SANITIZE="${PLAIT_SANITIZE}" PLAIT_SELF_CONTAINED=$<BOOL:${PLAIT_SELF_CONTAINED}>)
