add_executable(soak_load soak_load.cpp)
target_link_libraries(soak_load PRIVATE heddle_agent heddle_client)
set_target_properties(soak_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
