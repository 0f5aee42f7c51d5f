seedbed_library(worker_core FOLDERS core DEPS common_run)
seedbed_library(worker_hardware FOLDERS hardware DEPS common_os common_run)
seedbed_library(worker_keeper FOLDERS trainer keeper DEPS common_rundir worker_core worker_hardware)
seedbed_library(worker FOLDERS daemon DEPS common_rpc worker_keeper)
