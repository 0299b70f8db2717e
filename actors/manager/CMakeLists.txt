find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)

heddle_library(heddle_manager heddle_runtime heddle_config heddle_metrics heddle_hadoop)
target_link_libraries(heddle_manager PRIVATE heddle_net SQLiteCpp absl::strings z)
heddle_subfolders()
