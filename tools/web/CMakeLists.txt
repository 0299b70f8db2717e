find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

# The packages go in the build folder, so a build leaves the checkout as it is.
set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT packages.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
          --no-update-notifier --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the web pages' packages")

file(GLOB sources CONFIGURE_DEPENDS *.html *.svg *.ts *.tsx api/* pages/* parts/* style/*)
add_custom_command(
  OUTPUT page_files.cpp
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js page_files.cpp
  DEPENDS packages.stamp bundle.js tsconfig.json ${sources}
  COMMENT "Bundling the web pages")

add_library(heddle_page_files STATIC page_files.cpp)
target_link_libraries(heddle_gateway PRIVATE heddle_page_files)
