// What `bench` and `profile` share. Both run trials: variants that go one at a time, are measured
// by a file that they write, and go on after a failure.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/flags/flags.h"
#include "cli/flags/run_flags.h"
#include "cli/follow/launch.h"
#include "coordinator/plan/request.h"

namespace seedbed {

struct TrialOptions : RunOptions {
  std::optional<std::string> python;
};

// Those of `run`'s flags that make sense for trials.
FlagTable TrialFlags(TrialOptions* options);

// What the flags ask for, with one seed. The caller adds the command, the variants and the
// directory.
plan::Request TrialRequest(const std::string& subcommand, const TrialOptions& options,
                           const Args& args);

// The words of a flag's value, split as a shell would, whatever its line ends.
absl::StatusOr<std::vector<std::string>> SplitFlag(absl::string_view flag, absl::string_view text);
// The same for a trainer's command, where a leading .py file runs under the user's Python.
absl::StatusOr<Words> ReadTrainer(absl::string_view flag, absl::string_view text,
                                  const TrialOptions& options);

// For the form of a command that names earlier results and runs nothing: refuses each of `flags`
// that was given, unless its scope has kWithResults or it finds a cluster.
absl::Status RefuseFlagsForRunning(const Args& args, const FlagTable& flags);

// Shows nothing of the run, and calls `on_end` once for each trial that was started and has ended.
LaunchOptions WatchTrials(std::function<void(const pb::Task&)> on_end);

// Whether the trial was started, and has ended.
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
