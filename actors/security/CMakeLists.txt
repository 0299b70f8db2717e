find_library(SASL sasl2 REQUIRED)

heddle_library(heddle_security heddle_net)
target_link_libraries(heddle_security PRIVATE ${SASL})
