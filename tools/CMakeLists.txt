heddle_subfolders()

# A subfolder with a CMakeLists.txt is the library heddle_FOLDER; any other is part of the program.
file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
set(libraries heddle_config heddle_runtime heddle_link heddle_manager heddle_metrics heddle_agent
              heddle_gateway heddle_container_protocol heddle_zookeeper heddle_agent_status)
get_directory_property(folders SUBDIRECTORIES)
foreach(folder ${folders})
  cmake_path(GET folder FILENAME name)
  file(GLOB library_sources ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${library_sources})
  list(APPEND libraries heddle_${name})
endforeach()

add_executable(heddle ${sources})
target_link_libraries(heddle PRIVATE absl::time ${HEDDLE_ALLOCATOR})
target_compile_definitions(heddle PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
foreach(library ${libraries})
  target_link_libraries(heddle PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
endforeach()
