#include "metrics/monitor/wandb_feed.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/rundir/layout.h"

namespace seedbed {

absl::string_view WandbFeedScript();  // wandb_feed.py

namespace monitor {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{64} << 20;
constexpr int kChildCheckMs = 20;

std::string LastLineOf(const std::string& path) {
  const std::string text = ReadFile(path, size_t{16} << 20).value_or("");
  const absl::string_view lines = absl::StripTrailingAsciiWhitespace(text);
  return std::string(lines.substr(lines.rfind('\n') + 1, 300));
}

}  // namespace

void WandbFeed::Add(int64_t step, absl::string_view row) {
  if (off_ || queue_.size() > kMaxQueuedBytes || (last_step_ && step <= *last_step_)) return;
  last_step_ = step;
  absl::StrAppend(&queue_, step, " ", row, "\n");
}

absl::Status WandbFeed::Pump() { return off_ ? absl::OkStatus() : TurnOffIfFailed(Send()); }

absl::Status WandbFeed::Finish() {
  const int64_t deadline_ms = SteadyMs() + options_.finish_timeout_ms;
  while (true) {
    RETURN_IF_ERROR(Pump());
    if (child_ == 0) return absl::OkStatus();
    if (queue_.empty()) pipe_.Reset();
    if (SteadyMs() > deadline_ms) {
      return TurnOffIfFailed(Invalid("it had not finished after ",
                                     FormatDurationMs(options_.finish_timeout_ms),
                                     "; `wandb sync` can send what it saved"));
    }
    pollfd writable = {.fd = pipe_.get(), .events = POLLOUT};
    poll(&writable, 1, kChildCheckMs);
  }
}

absl::Status WandbFeed::Start() {
  std::string python = options_.python;
  if (python.empty())
    python = FindProgram("python", CurrentEnvironment()).ok() ? "python" : "python3";
  Json settings = Json::Object{{"input", AbsolutePath(input_dir_)}};
  settings.Set("flags", Json::Object{{"project", options_.project},
                                     {"group", options_.group},
                                     {"name", options_.name},
                                     {"id", options_.id}});
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make a pipe");
  const Fd read_end(ends[0]);
  pipe_.Reset(ends[1]);
  fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  ASSIGN_OR_RETURN(const Fd log, OpenFile(LogPath(), O_WRONLY | O_CREAT | O_TRUNC));
  ASSIGN_OR_RETURN(child_,
                   Spawn({.args = {python, "-c", std::string(WandbFeedScript()), settings.Dump()}},
                         read_end.get(), log.get(), log.get()));
  return absl::OkStatus();
}

absl::Status WandbFeed::Send() {
  if (child_ == 0 && queue_.empty()) return absl::OkStatus();
  if (child_ == 0) RETURN_IF_ERROR(Start());
  if (queue_.size() > kMaxQueuedBytes)
    return Invalid("it fell ", FormatBytes(kMaxQueuedBytes), " behind");
  if (!queue_.empty()) {
    // A write fails if the pipe is full, or if the child has ended, which CheckChild() reports.
    const ssize_t sent = write(pipe_.get(), queue_.data(), queue_.size());
    if (sent > 0) queue_.erase(0, sent);
  }
  return CheckChild();
}

absl::Status WandbFeed::CheckChild() {
  int status = 0;
  if (waitpid(child_, &status, WNOHANG) != child_) return absl::OkStatus();
  child_ = 0;
  off_ = true;
  if (status == 0 && !pipe_) return absl::OkStatus();
  const std::string cause = LastLineOf(LogPath());
  return Invalid(
      cause.empty() ? absl::StrCat("its client exited with status ", ShellExitCode(status)) : cause,
      " (see ", LogPath(), "; --python picks the interpreter)");
}

absl::Status WandbFeed::TurnOffIfFailed(const absl::Status& status) {
  if (status.ok()) return status;
  off_ = true;
  queue_ = {};
  Kill();
  return Annotate(status, "metrics are still written to files, but not logged to wandb");
}

void WandbFeed::Kill() {
  if (child_ == 0) return;
  kill(-child_, SIGKILL);
  waitpid(std::exchange(child_, 0), nullptr, 0);
}

std::string WandbFeed::LogPath() const { return JoinPath(MetricsDir(input_dir_), "wandb.log"); }

}  // namespace monitor
}  // namespace seedbed
