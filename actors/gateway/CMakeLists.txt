heddle_subfolders()

heddle_sources(sources)
# The web address's routes are a target of their own, which is optimized less.
set(routes ${sources})
list(FILTER routes INCLUDE REGEX "^(api|logs|pages|proxy|yarn_rest)/")
list(REMOVE_ITEM sources ${routes})
add_library(heddle_routes OBJECT ${routes})
target_link_libraries(heddle_routes PUBLIC heddle_security heddle_manager heddle_metrics heddle_reports
                                           heddle_bridge absl::time)

add_library(heddle_gateway STATIC ${sources})
target_link_libraries(heddle_gateway PUBLIC heddle_routes)
