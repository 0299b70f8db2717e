heddle_test(agent_test heddle_agent heddle_config heddle_agent_services archive sqlite3)
target_compile_definitions(agent_test PRIVATE HEDDLE_SUPERVISOR="$<TARGET_FILE:heddle-supervisor>"
                           HEDDLE_FAR_BRIDGE="${CMAKE_CURRENT_SOURCE_DIR}/far_bridge.py")
