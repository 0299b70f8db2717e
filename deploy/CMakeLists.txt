# What `cmake --install` puts under the prefix. deploy/package makes a .deb of the same files.

# Each looks for the next beside itself.
install(TARGETS heddle heddle-agent heddle-supervisor DESTINATION bin)
install(FILES systemd/heddle-containers.service DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME heddle.conf)
install(FILES ../messages/public/client.capnp ../messages/public/values.capnp DESTINATION share/heddle/schema)
install(PROGRAMS python/submit.py DESTINATION share/heddle/python)
install(DIRECTORY example monitoring DESTINATION share/heddle)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md DESTINATION share/doc/heddle)
install(DIRECTORY ../docs DESTINATION share/doc/heddle)

install(CODE "set(deploy [[${CMAKE_CURRENT_SOURCE_DIR}]])
              set(scratch [[${CMAKE_CURRENT_BINARY_DIR}/install]])
              set(heddle [[$<TARGET_FILE:heddle>]])")
install(SCRIPT install.cmake)
