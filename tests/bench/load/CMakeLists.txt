file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(hadoop_load ${sources})
target_link_libraries(hadoop_load PRIVATE heddle_security nlohmann_json::nlohmann_json)
set_target_properties(hadoop_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
