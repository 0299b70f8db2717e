find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

heddle_library(heddle_agent_status heddle_agent heddle_web)
target_link_libraries(heddle_agent_status PRIVATE ${PROMETHEUS_CORE})
