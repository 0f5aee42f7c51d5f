// Short-lived helper programs: git, nvidia-smi, sbatch. Tasks run under keepers instead.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/environment.h"

namespace seedbed {

struct ProcessSpec {
  // args[0] is looked up as by FindProgram.
  std::vector<std::string> args;
  // By default this process's own.
  std::optional<Environment> environment;
  std::string working_dir;
};

// The file that exec would run for `name`, under that environment's PATH, from `working_dir`.
absl::StatusOr<std::string> FindProgram(const std::string& name, const Environment& environment,
                                        const std::string& working_dir = "");

// As exec takes arguments and variables. Valid while `strings` is unchanged.
std::vector<char*> ExecList(const std::vector<std::string>& strings);

// Starts a process in a group of its own, with default signal handling and with these as its only
// descriptors; -1 means /dev/null. The caller reaps it.
absl::StatusOr<pid_t> Spawn(const ProcessSpec& spec, int in, int out, int err);

// A wait status as a shell shows it: 128 + N after signal N.
int ShellExitCode(int wait_status);

struct ProcessResult {
  int exit_code = 0;
  // At most 256 MiB of each is kept.
  std::string out;
  std::string err;
};

// Runs a process to its end, feeding it `input`. After `timeout_ms` its group is killed and the
// result is kDeadlineExceeded, even if it will not die. A missing program is kNotFound.
absl::StatusOr<ProcessResult> RunProcess(const ProcessSpec& spec, int64_t timeout_ms,
                                         absl::string_view input = "");

}  // namespace seedbed
