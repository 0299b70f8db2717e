cmake_minimum_required(VERSION 3.25)
project(heddle VERSION 0.1.0 LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests and benchmarks" OFF)
option(CMAKE_UNITY_BUILD "Compile sources in groups, which parses each header once a group" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions stay on: a wrong ledger is worse than a restart.
# -g1 is enough to read a crash's stack. With relative paths, other checkouts can use ccache's copy.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
add_compile_options(-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
# For tests/sanitize. Linked statically, or UBSan ignores where it is told to write its reports.
set(CMAKE_CXX_FLAGS_SANITIZE "-O0 -g1 -w -fsanitize=address,undefined -fno-sanitize-recover=all")
set(CMAKE_EXE_LINKER_FLAGS_SANITIZE "-static-libasan -static-libubsan")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)
# The optimizer raises this falsely inside KJ's Maybe.
add_compile_options($<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Wno-maybe-uninitialized>)
include_directories(${PROJECT_SOURCE_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(absl REQUIRED)
find_package(CapnProto REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
# Most of what one thread allocates another frees, which is slow in glibc. ASan brings its own.
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  find_library(HEDDLE_ALLOCATOR jemalloc REQUIRED)
endif()

# The sources in and below the current folder, less those of folders with a CMakeLists.txt.
function(heddle_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# A static library of those sources.
function(heddle_library name)
  heddle_sources(sources)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(heddle_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

add_subdirectory(messages)
add_subdirectory(policies)
add_subdirectory(actors)
add_subdirectory(tools)
add_subdirectory(deploy)

# No decision waits on this code, and less optimization compiles it in far less time.
set_property(TARGET heddle_agent heddle_agent_services heddle_client heddle_config heddle_leadership
                    heddle_metrics heddle_routes
             APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
set_property(TARGET heddle heddle_agent_main heddle_cli APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
# So that the linker can leave out of heddle-agent what it never calls.
set_property(TARGET heddle_cli heddle_config heddle_net heddle_policies heddle_runtime
                    heddle_scheduler_objects heddle_security
             APPEND PROPERTY COMPILE_OPTIONS -ffunction-sections -fdata-sections)

if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
