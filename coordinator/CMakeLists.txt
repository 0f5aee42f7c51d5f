# Before submission.
seedbed_library(compose FOLDERS compose DEPS common_os dep_re2 dep_yaml)
seedbed_library(plan FOLDERS plan DEPS common_code compose metrics_report)

# After submission.
seedbed_library(core FOLDERS core DEPS common_rundir)
seedbed_library(store FOLDERS store DEPS core dep_sqlite)
seedbed_library(engine FOLDERS engine DEPS store)
seedbed_library(drivers FOLDERS drivers drivers/slurm drivers/ssh drivers/stopping DEPS common_code common_rpc engine metrics_report)
seedbed_embed(drivers SshGreetingScript drivers/ssh/greeting.sh)
seedbed_library(rpc FOLDERS rpc DEPS common_transfer drivers dep_openssl)
seedbed_library(http FOLDERS http DEPS rpc)
set_source_files_properties(http/server.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Beast.
seedbed_embed(http OpenApiDocument http/openapi.yaml)
seedbed_library(coordinator FOLDERS . DEPS rpc)
