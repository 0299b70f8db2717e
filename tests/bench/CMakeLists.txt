find_package(benchmark REQUIRED)

add_executable(scheduler_bench scheduler_bench.cpp)
target_link_libraries(scheduler_bench PRIVATE heddle_config benchmark::benchmark_main
                                              ${HEDDLE_ALLOCATOR})
set_target_properties(scheduler_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                 ${PROJECT_BINARY_DIR}/tests)

add_executable(bare_calls bare_calls.cpp)
target_link_libraries(bare_calls PRIVATE CapnProto::kj-async fmt::fmt ${HEDDLE_ALLOCATOR})
set_target_properties(bare_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

heddle_subfolders()

add_custom_target(benchmarks)
add_dependencies(benchmarks bare_calls hadoop_load heddle heddle-supervisor idle_agents scheduler_bench)
