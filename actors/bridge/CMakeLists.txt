heddle_library(heddle_bridge heddle_runtime heddle_config absl::strings)

find_program(JAVAC javac)
find_program(MAVEN mvn)
include(CMakeDependentOption)
cmake_dependent_option(HEDDLE_BRIDGE "Build the bridge's jar" ON "JAVAC;MAVEN" OFF)
if(NOT HEDDLE_BRIDGE)
  return()
endif()

set(jar ${PROJECT_BINARY_DIR}/heddle-bridge.jar)
file(GLOB java_sources CONFIGURE_DEPENDS java/*)
add_custom_command(OUTPUT ${jar} DEPENDS ${java_sources}
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/java/compile ${jar} ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(heddle_bridge_jar DEPENDS ${jar})
install(FILES ${jar} DESTINATION share/heddle)
