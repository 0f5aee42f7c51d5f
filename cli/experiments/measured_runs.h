// What `bench` and `profile` share. Both run trials: variants that go one at a time, are measured
// by a file that they write, and go on after a failure.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/flags/flags.h"
#include "cli/follow/launch.h"
#include "coordinator/plan/request.h"

namespace seedbed {

// Those of `run`'s flags that make sense for trials.
FlagTable TrialFlags();

// With `args` applied, and one seed. The command, the variants and the directory are the caller's.
absl::StatusOr<plan::Request> TrialRequest(const std::string& subcommand, const Args& args);

// The words of a flag's value, split as a shell would, whatever its line ends.
absl::StatusOr<std::vector<std::string>> SplitFlag(absl::string_view flag, absl::string_view text);
// The same for a trainer's command, where a leading .py file runs under the user's Python.
absl::StatusOr<std::vector<std::string>> ReadTrainer(const Args& args, const std::string& flag,
                                                     absl::string_view fallback = "");

// For the form of a command that names earlier results and runs nothing: refuses each of `flags`
// that was given, but for those that are `useful` there and those that find a cluster.
absl::Status RefuseFlagsForRunning(const Args& args, const FlagTable& flags,
                                   const std::vector<std::string>& useful);

// Shows nothing of the run, and calls `on_end` once for each trial that was started and has ended.
LaunchOptions WatchTrials(std::function<void(const pb::Task&)> on_end);

// Whether it was started, and has ended.
bool TrialHasEnded(const pb::Task& task);

bool WasMadeBy(absl::string_view subcommand, const pb::RunSpec& spec);
// If the run has ended with trials left undone, names the commands that finish it.
void PrintHowToFinish(absl::string_view subcommand, const pb::Run& run);

// The last lines of a log, each as a terminal would have left it.
std::vector<std::string> LastLines(const std::string& path, int count);
// Prints them, indented, on standard error.
void PrintLastLines(const std::string& path, int count);

// To two decimals, or four digits if that shows more.
std::string FormatMeasurement(double value);

}  // namespace seedbed
