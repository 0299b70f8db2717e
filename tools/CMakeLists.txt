heddle_subfolders()

include(commands/daemons/agent_program.cmake)

heddle_sources(sources)
list(REMOVE_ITEM sources commands/daemons/agent_main.cpp)
add_executable(heddle ${sources})
target_link_libraries(heddle PRIVATE heddle_client heddle_gateway heddle_leadership heddle_replay
                                     absl::time ${HEDDLE_ALLOCATOR})
target_compile_definitions(heddle PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
add_dependencies(heddle heddle-agent)
if(TARGET heddle_bridge_jar)
  add_dependencies(heddle heddle_bridge_jar)
endif()
