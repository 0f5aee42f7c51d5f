// Following a run to its end: what is shown meanwhile, and what signals do.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "cli/client/run_handle.h"
#include "cli/follow/log_feed.h"
#include "cli/terminal/signals.h"
#include "common/run/roster.h"

namespace seedbed::follow {

enum class Display : uint8_t {
  // The seeds' prefixed lines (on a terminal, above a live table) and the summary.
  kFull,
  // The same without the seeds' lines.
  kProgress,
  // Only failures.
  kQuiet,
  // Only the seeds' prefixed lines.
  kLines,
  // The bytes that one seed writes, each on its own stream.
  kPassThrough,
  // Only what Ctrl-C does, and why nothing runs: for front ends that report by themselves.
  kNothing,
};

inline bool ShowsProgress(Display display) {
  return display == Display::kFull || display == Display::kProgress;
}

// How much of a task's logs and events is not to be shown again.
struct Bookmark {
  LogOffsets logs;
  // Starts and ends of attempts.
  int events = 0;
};
// By task id. A task without one is shown from its beginning.
using Bookmarks = std::map<int, Bookmark>;

// Marks all that has happened in `run` as old, but for the last `context_lines` of running tasks.
// If the logs hang, all of them count as new.
Bookmarks MarkAsSeen(const pb::Run& run, int context_lines);

struct Options {
  Display display = Display::kFull;
  // Print the run record, and nothing else, on standard output.
  bool json = false;
  // SIGINT and SIGTERM stop the run, where otherwise they only end the following.
  bool owns_run = false;
  // Show this task alone, and return when it ends.
  std::optional<int> only_task;
  Bookmarks bookmarks;
  // Hold only the ended seeds that may be shown. The result then lacks the others.
  bool frugal = false;
  // Called on the caller's thread for each task that is new or has changed.
  std::function<void(const pb::Task&)> on_task;
};

struct Result {
  // 0 if the run succeeded, else 1; with kPassThrough, the seed's own; 128 + N after signal N;
  // 3 if the coordinator was lost for good.
  int exit_status = 0;
  // With all its tasks. Final, unless the run was left going.
  pb::Run run;
  // Whether the logs that were to be shown were read to their ends.
  bool logs_read = true;
};

// SIGHUP leaves the run going, and returns.
Result Follow(RunHandle& run, Signals& signals, Options options);

}  // namespace seedbed::follow
