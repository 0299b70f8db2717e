find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

heddle_subfolders()
heddle_library(heddle_agent heddle_runtime heddle_supervision)
file(GLOB real_sources CONFIGURE_DEPENDS real/*.cpp real/hadoop/*.cpp)
target_sources(heddle_agent PRIVATE ${real_sources})
target_link_libraries(heddle_agent PRIVATE heddle_config heddle_hadoop heddle_link
                      LibArchive::LibArchive OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB)
add_dependencies(heddle_agent heddle-supervisor)
