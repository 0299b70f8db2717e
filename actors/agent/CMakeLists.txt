find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(ZLIB REQUIRED)

heddle_subfolders()
heddle_library(heddle_agent heddle_bridge heddle_runtime heddle_supervision)
target_link_libraries(heddle_agent PRIVATE heddle_config heddle_hadoop heddle_net
                      OpenSSL::Crypto SQLiteCpp ZLIB::ZLIB)
# Only its headers: see localization/libarchive.h.
target_include_directories(heddle_agent SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
add_dependencies(heddle_agent heddle-supervisor)
