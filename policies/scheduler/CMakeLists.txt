# Always compiled together, so that a grant's calls from part to part can be inlined.
heddle_sources(sources)
add_library(heddle_scheduler_objects OBJECT ${sources})
set_target_properties(heddle_scheduler_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Most of their loops go over the eight amounts of a Resources.
target_compile_options(heddle_scheduler_objects
                       PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fpeel-loops>)
target_sources(heddle_policies PRIVATE $<TARGET_OBJECTS:heddle_scheduler_objects>)
