find_library(CAF_CORE caf_core REQUIRED)
find_package(spdlog REQUIRED)

heddle_library(heddle_runtime heddle_messages heddle_policies Threads::Threads)
target_link_libraries(heddle_runtime PRIVATE ${CAF_CORE} spdlog::spdlog ${HEDDLE_ALLOCATOR})
# CAF's headers are heavy, and stay out of the other files' way.
set_source_files_properties(caf/caf_host.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
