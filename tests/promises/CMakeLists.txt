plait_test(promises SOURCES c_api_test.cpp names_test.cpp LIBRARIES plait nlohmann_json::nlohmann_json)
target_compile_definitions(promises_tests PRIVATE PLAIT_NM="${CMAKE_NM}" PLAIT_LIBRARY="$<TARGET_FILE:plait>")
