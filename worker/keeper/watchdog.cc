#include "worker/keeper/watchdog.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/units.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// A stall is noticed late by at most two of these shares of its timeout.
constexpr int kLooksPerStall = 8;
// Breadth first, so metric files come before a tree of videos.
constexpr int kMaxWatchedFiles = 5000;

uint64_t FileFingerprint(const std::string& path, bool* is_directory = nullptr) {
  struct stat info;
  if (lstat(path.c_str(), &info) != 0) return 0;
  if (is_directory != nullptr) *is_directory = S_ISDIR(info.st_mode);
  return uint64_t{1'000'000'000} * info.st_mtim.tv_sec + info.st_mtim.tv_nsec + info.st_size;
}

uint64_t TreeFingerprint(const std::string& root) {
  uint64_t sum = 0;
  std::deque<std::string> paths = {root};
  for (int seen = 0; seen < kMaxWatchedFiles && !paths.empty(); ++seen, paths.pop_front()) {
    bool is_directory = false;
    sum += FileFingerprint(paths.front(), &is_directory);
    if (!is_directory || paths.size() > kMaxWatchedFiles) continue;
    for (const auto& name : ListDirectory(paths.front()).value_or(std::vector<std::string>())) {
      paths.push_back(JoinPath(paths.front(), name));
    }
  }
  return sum;
}

}  // namespace

Watchdog::Watchdog(Errands& errands, const pb::StopPolicy& policy, std::vector<std::string> logs,
                   std::string dir)
    : errands_(errands),
      timeout_ms_(policy.timeout_ms()),
      stall_timeout_ms_(policy.stall_timeout_ms()),
      logs_(std::move(logs)),
      dir_(std::move(dir)),
      started_at_ms_(SteadyMs()),
      looked_at_ms_(started_at_ms_) {}

int64_t Watchdog::due_at_ms() const {
  if (fired_) return kNever;
  return std::min(
      timeout_ms_ > 0 ? started_at_ms_ + timeout_ms_ : kNever,
      stall_timeout_ms_ > 0 && !look_.valid() ? looked_at_ms_ + LookIntervalMs() : kNever);
}

std::optional<std::string> Watchdog::Check() {
  const int64_t now = SteadyMs();
  if (fired_) return std::nullopt;
  if (timeout_ms_ > 0 && now >= started_at_ms_ + timeout_ms_) {
    fired_ = true;
    return absl::StrCat("timed out after ", FormatDurationMs(timeout_ms_), " (--timeout)");
  }
  if (now >= due_at_ms()) BeginLook();
  if (!IsReady(look_)) return std::nullopt;
  // A long gap means that the file system hung or the job was suspended, for the trainer too.
  quiet_ms_ += std::min(now - std::exchange(looked_at_ms_, now), 2 * LookIntervalMs());
  const absl::StatusOr<Fingerprints> found = look_.get();
  if (!found.ok() || std::exchange(seen_, *found) != *found) Excuse();
  if (quiet_ms_ < stall_timeout_ms_) return std::nullopt;
  fired_ = true;
  return absl::StrCat("stalled: it wrote no output or metrics for ",
                      FormatDurationMs(stall_timeout_ms_), " (--stall-timeout)");
}

void Watchdog::BeginLook() {
  const auto look = [logs = logs_, dir = dir_, seen = seen_]() -> absl::StatusOr<Fingerprints> {
    Fingerprints found;
    for (const std::string& log : logs) found.logs += FileFingerprint(log);
    found.dir = found.logs == seen.logs ? TreeFingerprint(dir) : seen.dir;
    return found;
  };
  look_ = errands_.Post(Errands::Lane::kWatchdog, look);
}

int64_t Watchdog::LookIntervalMs() const { return (stall_timeout_ms_ / kLooksPerStall) + 1; }

}  // namespace seedbed
