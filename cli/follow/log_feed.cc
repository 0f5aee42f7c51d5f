#include "cli/follow/log_feed.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rundir/layout.h"

namespace seedbed::follow {
namespace {

// Inotify would miss writes from other machines, and would tax each of the trainer's.
constexpr int64_t kPollIntervalsMs[] = {50, 125, 250, 500, 1000};
constexpr int64_t kPauseAfterSkipMs = 1000;
// How long ended tasks' logs may keep a poll from returning.
constexpr int64_t kClosingSliceMs = 20;

struct Pace {
  int64_t bytes_per_poll;
  int64_t max_lag_bytes;
};
constexpr Pace kTerminalPace = {16 << 10, 256 << 10};
constexpr Pace kPipePace = {64 << 10, 8 << 20};
constexpr Pace kLosslessPace = {256 << 10, std::numeric_limits<int64_t>::max()};

// On a multiple of the interval, so that quiet logs share one wake-up.
int64_t NextPollMs(int64_t now_ms, int64_t quiet_ms) {
  int64_t interval = kPollIntervalsMs[0];
  for (const int64_t longer : kPollIntervalsMs) {
    if (longer * 4 <= quiet_ms) interval = longer;
  }
  return (now_ms / interval + 1) * interval;
}

int NodeCount(const pb::Task& task) {
  const pb::Attempt* attempt = LatestAttempt(task);
  return attempt == nullptr ? 1 : std::max(attempt->workers_size(), 1);
}

std::string LogPath(const pb::Task& task, int rank, Stream stream) {
  return PathForNode(rank, stream == Stream::kOut ? task.stdout_path() : task.stderr_path());
}

}  // namespace

LogOffsets LastLinesOf(const pb::Task& task, int lines, int64_t max_bytes) {
  LogOffsets offsets(NodeCount(task));
  for (int rank = 0; rank < std::ssize(offsets); ++rank) {
    offsets[rank] = {.out = OffsetOfLastLines(LogPath(task, rank, Stream::kOut), lines, max_bytes),
                     .err = OffsetOfLastLines(LogPath(task, rank, Stream::kErr), lines, max_bytes)};
  }
  return offsets;
}

LogFeed::Log LogFeed::MakeLog(const pb::Task& task, int rank, int64_t offset, Stream stream) const {
  constexpr Ink kSeedInks[] = {Ink::kCyan, Ink::kMagenta, Ink::kBlue, Ink::kGreen, Ink::kYellow};
  const bool to_stderr = options_.all_to_stderr || (options_.raw && rank > 0);
  Log log = {.tail = {LogPath(task, rank, stream), offset},
             .stream = to_stderr ? Stream::kErr : stream};
  if (options_.raw && rank == 0) return log;
  const std::string prefix = absl::StrCat(
      "[", Printable(TaskLabel(task)), task.has_seed() ? absl::StrCat(" seed ", task.seed()) : "",
      NodeCount(task) > 1 ? absl::StrCat(" node ", rank) : "", "]");
  const Ink ink = task.has_seed() ? kSeedInks[task.id() % std::size(kSeedInks)] : Ink::kDim;
  log.prefix = console_.style(log.stream).Paint(prefix, ink) + " ";
  return log;
}

void LogFeed::Open(const pb::Task& task, const LogOffsets& offsets, bool with_stdout) {
  if (open_.contains(task.id())) return;
  Source& source = open_[task.id()];
  source.active_at_ms = SteadyMs();
  source.due_ms = NextPollMs(source.active_at_ms, 0);
  for (int rank = 0; rank < NodeCount(task); ++rank) {
    const NodeOffsets start = rank < std::ssize(offsets) ? offsets[rank] : NodeOffsets();
    if (with_stdout) source.logs.push_back(MakeLog(task, rank, start.out, Stream::kOut));
    source.logs.push_back(MakeLog(task, rank, start.err, Stream::kErr));
  }
}

void LogFeed::Annotate(int task, const std::string& note) {
  const auto it = open_.find(task);
  if (it == open_.end()) return console_.Print(Stream::kErr, note);
  it->second.notes += note;
  it->second.due_ms = 0;
}

void LogFeed::Close(int task) {
  if (auto node = open_.extract(task)) closing_.push_back(std::move(node.mapped()));
}

void LogFeed::CloseAll() {
  while (!open_.empty()) Close(open_.begin()->first);
}

int64_t LogFeed::Poll(int64_t now_ms) {
  while (!closing_.empty() && HasRoom(closing_.front())) {
    if (SteadyMs() > now_ms + kClosingSliceMs) break;
    if (PollClosing(closing_.front())) closing_.pop_front();
  }
  int64_t due_ms = !closing_.empty() && HasRoom(closing_.front()) ? now_ms : kNever;
  for (auto& [task, source] : open_) {
    if (source.due_ms <= now_ms) {
      if (!HasRoom(source)) continue;
      PollOpen(source, now_ms);
    }
    due_ms = std::min(due_ms, source.due_ms);
  }
  return due_ms;
}

bool LogFeed::HasRoom(const Source& source) {
  return std::ranges::none_of(source.logs,
                              [&](const Log& log) { return console_.Backlogged(log.stream); });
}

void LogFeed::PollOpen(Source& source, int64_t now_ms) {
  bool behind = false;
  bool skipped = false;
  for (Log& log : source.logs) {
    const LogTail::Chunk chunk = Copy(log);
    if (!chunk.bytes.empty()) source.active_at_ms = now_ms;
    behind |= chunk.remaining > 0;
    skipped |= chunk.skipped > 0;
  }
  console_.Print(Stream::kErr, std::exchange(source.notes, {}));
  if (skipped) {
    source.due_ms = now_ms + kPauseAfterSkipMs;
  } else if (behind && options_.lossless) {
    source.due_ms = now_ms;
  } else {
    source.due_ms = NextPollMs(now_ms, now_ms - source.active_at_ms);
  }
}

// Returns whether the source is finished.
bool LogFeed::PollClosing(Source& source) {
  if (Log& log = source.logs.front(); Copy(log).remaining == 0) {
    log.lines.Finish([&](absl::string_view line) { PrintLine(log, line); });
    source.logs.erase(source.logs.begin());
  }
  if (source.logs.empty()) console_.Print(Stream::kErr, source.notes);
  return source.logs.empty();
}

LogTail::Chunk LogFeed::Copy(Log& log) {
  const Style& style = console_.style(log.stream);
  const Pace pace = options_.lossless ? kLosslessPace : style.terminal ? kTerminalPace : kPipePace;
  LogTail::Chunk chunk = log.tail.Read(pace.bytes_per_poll, pace.max_lag_bytes);
  if (chunk.skipped > 0) {
    log.lines.Resynchronize();
    PrintLine(log,
              style.Paint(absl::StrCat("... skipped ", FormatBytes(chunk.skipped),
                                       " to keep up; all of it is in ", Printable(log.tail.path())),
                          Ink::kDim));
  }
  if (log.prefix.empty()) {
    console_.Print(log.stream, chunk.bytes);
  } else {
    log.lines.Feed(chunk.bytes, [&](absl::string_view line) { PrintLine(log, line); });
  }
  return chunk;
}

void LogFeed::PrintLine(const Log& log, absl::string_view line) {
  console_.Print(log.stream, log.prefix);
  console_.Print(log.stream, line);
  console_.Print(log.stream, "\n");
}

}  // namespace seedbed::follow
