find_package(OpenSSL REQUIRED)
find_library(KJ_TLS kj-tls REQUIRED)

heddle_library(heddle_link heddle_runtime heddle_config)
target_link_libraries(heddle_link PRIVATE ${KJ_TLS} OpenSSL::SSL)
