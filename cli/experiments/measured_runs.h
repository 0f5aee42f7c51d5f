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
#include "common/base/json.h"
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
absl::StatusOr<Words> SplitFlag(absl::string_view flag, absl::string_view text);
// The same for a trainer's command, where a leading .py file runs under the user's Python.
absl::StatusOr<Words> ReadTrainer(absl::string_view flag, absl::string_view text,
                                  const TrialOptions& options);

// For the form of a command that names earlier results and runs nothing: refuses each of `flags`
// that was given, unless its scope has kWithResults or it finds a cluster.
absl::Status RefuseFlagsForRunning(const Args& args, const FlagTable& flags);

// Shows only `notice`, and calls `on_end` once for each trial that was started and has ended.
LaunchOptions WatchTrials(const TrialOptions& options, std::string notice,
                          std::function<void(const pb::Task&)> on_end);

// Whether the trial was started, and has ended.
bool TrialHasEnded(const pb::Task& task);

// The run in `dir`, which `subcommand` must have made. `noun` is what the error calls such a run.
absl::StatusOr<SavedRun> LoadTrials(const std::string& dir, absl::string_view subcommand,
                                    absl::string_view noun);
// If the run has ended with trials left undone, names the commands that finish it.
void PrintHowToFinish(absl::string_view subcommand, const pb::Run& run);

// A file of at most 64 MiB that holds a JSON object. Errors name it; a missing one is kNotFound.
absl::StatusOr<Json> ReadJsonObject(const std::string& path);

// The last lines of a log, each as a terminal would have left it.
std::vector<std::string> LastLines(const std::string& path, int count);
// Prints them, indented, on standard error.
void PrintLastLines(const std::string& path, int count);

// To two decimals, or four digits if that shows more.
std::string FormatMeasurement(double value);

}  // namespace seedbed
