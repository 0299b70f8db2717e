# The engine's files all share one large header, so they are always compiled together.
file(GLOB engine_sources CONFIGURE_DEPENDS engine/*.cpp)
add_library(heddle_engine_objects OBJECT ${engine_sources})
set_target_properties(heddle_engine_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Most of its loops go over the eight amounts of a Resources.
target_compile_options(heddle_engine_objects
                       PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-fpeel-loops>)

heddle_library(heddle_policies fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::btree
               absl::inlined_vector)
target_sources(heddle_policies PRIVATE $<TARGET_OBJECTS:heddle_engine_objects>)
heddle_subfolders()
