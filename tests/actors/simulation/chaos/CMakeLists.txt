# Not a GoogleTest program: it is optimized, and shares its seeds out among processes.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(chaos_worlds ${sources})
target_link_libraries(chaos_worlds PRIVATE heddle_simulation)
target_compile_options(chaos_worlds PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(chaos_worlds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME chaos_worlds COMMAND chaos_worlds)
set_tests_properties(chaos_worlds PROPERTIES RUN_SERIAL ON TIMEOUT 14400)
add_test(NAME chaos_worlds_are_the_same_in_another_process
         COMMAND sh -c "one=$($0 1 20) && two=$($0 1 20) && test \"$one\" = \"$two\""
                 $<TARGET_FILE:chaos_worlds>)
