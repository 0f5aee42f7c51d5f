seedbed_library(cli_terminal FOLDERS terminal DEPS metrics_read)
seedbed_library(cli FOLDERS
  client
  flags
  follow
  experiments experiments/bench experiments/hub experiments/profile
  clean
  commands
  DEPS cli_terminal coordinator http metrics_monitor plan worker
)
seedbed_embed(cli VersionsScript experiments/bench/versions.py)
seedbed_embed(cli HubUploadScript experiments/hub/upload.py)

add_executable(seedbed main.cc)
target_compile_options(seedbed PRIVATE ${SEEDBED_WARNINGS})
target_link_libraries(seedbed PRIVATE cli dep_openssl)
if(SEEDBED_STATIC)
  # From this record of what was linked, deploy/package/notices.py gathers the libraries' notices.
  target_link_options(seedbed PRIVATE LINKER:--dependency-file=seedbed.link.d)
endif()

# Editors read the sweep files' schema from the source tree. It is rewritten only if a flag changed.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET seedbed POST_BUILD
    COMMAND seedbed run --schema > schema.json
    COMMAND ${CMAKE_COMMAND} -E copy_if_different schema.json ${PROJECT_SOURCE_DIR}/configs/sweeps/
    VERBATIM)
endif()
