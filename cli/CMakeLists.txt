seedbed_library(cli_report FOLDERS report DEPS common_metrics common_run web)

seedbed_library(cli FOLDERS . bench follow frontend hub profile DEPS
  common_rpc
  cli_report
  worker
  compose
  plan
  worker_monitor
  coordinator
  http
)

seedbed_embed(cli VersionsScript bench/versions.py)
seedbed_embed(cli HubUploadScript hub/upload.py)

add_executable(seedbed main.cc)
target_compile_options(seedbed PRIVATE ${SEEDBED_WARNINGS})
target_link_libraries(seedbed PRIVATE cli dep_openssl)
