find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

heddle_library(heddle_agent_services heddle_agent heddle_security)
target_link_libraries(heddle_agent_services PRIVATE ${PROMETHEUS_CORE})
