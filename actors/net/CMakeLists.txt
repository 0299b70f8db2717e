find_package(OpenSSL REQUIRED)
find_library(KJ_TLS kj-tls REQUIRED)

heddle_library(heddle_net heddle_runtime heddle_config heddle_hadoop CapnProto::kj-http absl::strings
               nlohmann_json::nlohmann_json)
target_link_libraries(heddle_net PRIVATE ${KJ_TLS} OpenSSL::SSL)
