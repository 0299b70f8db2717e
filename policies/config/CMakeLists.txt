find_package(LibXml2 REQUIRED)
heddle_library(heddle_config heddle_policies)
target_link_libraries(heddle_config PRIVATE LibXml2::LibXml2 nlohmann_json::nlohmann_json)

# Lists the declarations of keys/*_keys.h for known_keys.cpp, so that no one keeps a list by hand.
file(GLOB key_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} keys/*_keys.h)
foreach(header ${key_headers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX MATCHALL "constexpr (Section|(Flag|Integer|Decimal|Duration|Text|List)Key)[ \n]+k[A-Za-z0-9]+"
               found "${text}")
  list(TRANSFORM found REPLACE ".*[ \n](k[A-Za-z0-9]+)" "  add(heddle::keys::\\1)\\\;\n")
  string(APPEND key_includes "#include \"${header}\"\n")
  string(APPEND key_calls ${found})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/policies/config/keys/declarations.h CONTENT
     "#pragma once\n${key_includes}void for_each_declaration(auto& add) {\n${key_calls}}\n")
target_include_directories(heddle_config PRIVATE ${PROJECT_BINARY_DIR}/generated)
