# Finds the libraries, and wraps each as an interface target named dep_*.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# pkg-config, because the packages' CMake files name shared libraries only.
function(seedbed_dependency name)
  cmake_parse_arguments(ARG "" "" "MODULES;EXTRA_LIBRARIES" ${ARGN})
  pkg_check_modules(${name} REQUIRED QUIET ${ARG_MODULES})
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${${name}_INCLUDE_DIRS})
  target_link_directories(${name} INTERFACE ${${name}_LIBRARY_DIRS})
  if(SEEDBED_STATIC)
    set(libraries ${ARG_EXTRA_LIBRARIES} ${${name}_STATIC_LIBRARIES})
    list(REMOVE_DUPLICATES libraries)
    list(TRANSFORM libraries PREPEND -l)
    list(JOIN libraries "," libraries)
    target_link_libraries(${name} INTERFACE "-Wl,--start-group,${libraries},--end-group")
  else()
    target_link_libraries(${name} INTERFACE ${ARG_EXTRA_LIBRARIES} ${${name}_LIBRARIES})
  endif()
  target_link_libraries(${name} INTERFACE Threads::Threads)
endfunction()

seedbed_dependency(dep_absl MODULES
  absl_statusor absl_strings absl_str_format absl_time absl_flat_hash_map absl_flat_hash_set
  absl_btree absl_synchronization)
seedbed_dependency(dep_minizip MODULES minizip zlib)
seedbed_dependency(dep_re2 MODULES re2)
seedbed_dependency(dep_protobuf MODULES protobuf)
seedbed_dependency(dep_grpc MODULES grpc++ protobuf EXTRA_LIBRARIES grpc++_reflection)
seedbed_dependency(dep_openssl MODULES openssl)
seedbed_dependency(dep_sqlite MODULES sqlite3)
seedbed_dependency(dep_utf8proc MODULES libutf8proc)
seedbed_dependency(dep_yaml MODULES yaml-cpp)
seedbed_dependency(dep_zlib MODULES zlib)

add_library(dep_headers INTERFACE)
target_include_directories(dep_headers SYSTEM INTERFACE
  ${Boost_INCLUDE_DIRS} ${RAPIDJSON_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR})
