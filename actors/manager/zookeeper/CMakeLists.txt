heddle_library(heddle_zookeeper heddle_manager)
target_link_libraries(heddle_zookeeper PRIVATE zookeeper_mt)
# Declares the client's calls that wait for their answers.
target_compile_definitions(heddle_zookeeper PRIVATE THREADED)
