find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)

heddle_library(heddle_hadoop heddle_messages protobuf::libprotobuf OpenSSL::Crypto fmt::fmt absl::strings
               absl::flat_hash_map)

file(GLOB protos CONFIGURE_DEPENDS *.proto)
foreach(proto ${protos})
  cmake_path(GET proto STEM name)
  set(stem ${PROJECT_BINARY_DIR}/generated/messages/hadoop/${name}.pb)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR}/generated ${proto}
    DEPENDS ${proto})
  target_sources(heddle_hadoop PRIVATE ${stem}.cc)
  # Every generated file has the same file-local names.
  set_source_files_properties(${stem}.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()
