seedbed_library(common_base FOLDERS base DEPS dep_absl dep_headers dep_protobuf dep_utf8proc)
seedbed_library(common_os FOLDERS os DEPS common_base)
seedbed_library(common_rpc FOLDERS rpc DEPS common_os proto_grpc)
seedbed_library(common_run FOLDERS run run/slurm DEPS common_base proto)
seedbed_library(common_rundir FOLDERS rundir DEPS common_os common_run)
seedbed_library(common_code FOLDERS code DEPS common_rundir dep_openssl)
seedbed_library(common_transfer FOLDERS transfer DEPS common_code dep_zlib)

find_package(Git QUIET)
execute_process(COMMAND ${GIT_EXECUTABLE} -C ${PROJECT_SOURCE_DIR} describe --always --dirty --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS
  "SEEDBED_VERSION=\"${PROJECT_VERSION}\";SEEDBED_COMMIT=\"${commit}\"")
