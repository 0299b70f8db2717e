# The part of installing that depends on the prefix, which `cmake --install --prefix` may change, or
# on the built program.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")

# It is removed at the end, so that `sudo cmake --install` leaves no folder of root's in the build.
string(RANDOM suffix)
string(APPEND scratch "-${suffix}")
file(MAKE_DIRECTORY "${scratch}")

foreach(unit heddle-manager.service heddle-agent.service)
  configure_file("${deploy}/systemd/${unit}.in" "${scratch}/${unit}" @ONLY)
  file(INSTALL "${scratch}/${unit}" DESTINATION "${prefix}/lib/systemd/system")
endforeach()

execute_process(COMMAND "${heddle}" manual OUTPUT_FILE "${scratch}/heddle.1"
                COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL "${scratch}/heddle.1" DESTINATION "${prefix}/share/man/man1")
execute_process(COMMAND "${heddle}" completion OUTPUT_FILE "${scratch}/heddle"
                COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL "${scratch}/heddle" DESTINATION "${prefix}/share/bash-completion/completions")

file(REMOVE_RECURSE "${scratch}")

# An operator's folder is left whole: even an added file could change which scheduler it means.
if(prefix STREQUAL "/usr")
  set(configuration /etc/heddle)
else()
  set(configuration "${prefix}/etc/heddle")
endif()
if(EXISTS "$ENV{DESTDIR}${configuration}")
  message(STATUS "Keeping: $ENV{DESTDIR}${configuration}")
else()
  file(INSTALL "${deploy}/etc/" DESTINATION "${configuration}")
endif()
