# What the supervisor shares with the agent.
add_library(heddle_supervision STATIC capped_log.cpp channel.cpp processes.cpp retries.cpp
            run_files.cpp small_files.cpp)
find_library(STATIC_ZLIB libz.a REQUIRED)

# One runs for each container, so it loads no library but libc. Symbols are bound at its
# start, or each child that it forks would bind them again.
add_executable(heddle-supervisor main.cpp program.cpp)
target_link_libraries(heddle-supervisor PRIVATE heddle_supervision ${STATIC_ZLIB})
target_link_options(heddle-supervisor PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections
                    -Wl,-z,now)
