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

Watchdog::Watchdog(const pb::StopPolicy& policy, std::vector<std::string> logs, std::string dir)
    : timeout_ms_(policy.timeout_ms()),
      stall_timeout_ms_(policy.stall_timeout_ms()),
      logs_(std::move(logs)),
      dir_(std::move(dir)),
      started_at_ms_(SteadyMs()),
      changed_at_ms_(started_at_ms_),
      looked_at_ms_(started_at_ms_) {}

int64_t Watchdog::due_at_ms() const {
  if (fired_) return kNever;
  return std::min(
      timeout_ms_ > 0 ? started_at_ms_ + timeout_ms_ : kNever,
      stall_timeout_ms_ > 0 ? looked_at_ms_ + stall_timeout_ms_ / kLooksPerStall + 1 : kNever);
}

std::optional<std::string> Watchdog::Check() {
  const int64_t now = SteadyMs();
  if (now < due_at_ms()) return std::nullopt;
  if (timeout_ms_ > 0 && now >= started_at_ms_ + timeout_ms_) {
    fired_ = true;
    return absl::StrCat("timed out after ", FormatDurationMs(timeout_ms_), " (--timeout)");
  }
  looked_at_ms_ = now;
  if (HasChanged()) changed_at_ms_ = now;
  if (now - changed_at_ms_ < stall_timeout_ms_) return std::nullopt;
  fired_ = true;
  return absl::StrCat("stalled: it wrote no output or metrics for ",
                      FormatDurationMs(stall_timeout_ms_), " (--stall-timeout)");
}

bool Watchdog::HasChanged() {
  uint64_t logs = 0;
  for (const std::string& log : logs_) logs += FileFingerprint(log);
  if (std::exchange(logs_fingerprint_, logs) != logs) return true;
  const uint64_t dir = TreeFingerprint(dir_);
  return std::exchange(dir_fingerprint_, dir) != dir;
}

}  // namespace seedbed
