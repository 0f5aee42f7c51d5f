#include "cli/follow/follower.h"

#include <algorithm>
#include <csignal>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/presenter.h"
#include "cli/follow/run_mirror.h"
#include "cli/follow/wording.h"
#include "cli/terminal/console.h"
#include "cli/terminal/reading_note.h"
#include "common/base/clock.h"
#include "common/rundir/saved_run.h"
#include "metrics/report/render/render.h"

namespace seedbed::follow {
namespace {

// How long somebody who has asked to stop waits for a stream that takes nothing.
constexpr int64_t kPatienceMs = 1000;
// A second signal this soon after the first is the same request.
constexpr int64_t kEchoMs = 20;

// Watches a run on a thread of its own, and calls Signals::Wake() when there is news.
class WatchThread {
 public:
  struct News {
    std::vector<pb::Run> updates;
    std::vector<std::string> notices;
    // What RunHandle::Watch returned, once it has.
    std::optional<absl::Status> end;
  };

  explicit WatchThread(RunHandle& run) : run_(run), thread_([this] { Watch(); }) {}
  ~WatchThread() {
    run_.StopWatching();
    thread_.join();
  }

  // All since the last call.
  News Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(news_, {});
  }

 private:
  void Watch() {
    const auto post = [&](auto* list, const auto& item) {
      const std::lock_guard lock(mutex_);
      list->push_back(item);
      Signals::Wake();
    };
    const absl::Status end = run_.Watch({
        .on_update = [&](const pb::RunUpdate& update) { post(&news_.updates, update.run()); },
        .on_notice = [&](const std::string& notice) { post(&news_.notices, notice); },
    });
    const std::lock_guard lock(mutex_);
    news_.end = end;
    Signals::Wake();
  }

  RunHandle& run_;
  std::mutex mutex_;
  News news_;
  std::thread thread_;
};

class Follower {
 public:
  Follower(RunHandle& handle, Signals& signals, Options options)
      : handle_(handle),
        signals_(signals),
        options_(std::move(options)),
        presenter_(run_, options_, console_),
        watch_(handle) {
    presenter_.SetHint(options_.owns_run ? "Ctrl-C stops the run" : "Ctrl-C leaves it running");
    if (presenter_.live()) signals_.Catch(SIGTSTP);
  }

  Result Run() {
    int64_t give_up_ms = kNever;
    while (!leaving_) {
      TakeNews();
      const int64_t due_ms = presenter_.Refresh();
      if (end_ && (presenter_.CaughtUp() || GivesUpOnLogs())) break;
      if (OnlyLogs() && console_.OutputClosed()) return {};
      if (end_ && signal_ != 0) give_up_ms = std::min(give_up_ms, SteadyMs() + kPatienceMs);
      if (SteadyMs() >= give_up_ms) break;
      OnSignal(signals_.Wait(MsUntil(std::min(due_ms, give_up_ms))));
    }
    return Conclude();
  }

 private:
  // Whether this is `logs -f`, which says nothing about the run itself.
  bool OnlyLogs() const { return options_.display == Display::kLines || options_.only_task; }

  // Hung logs are waited for where an exit status of 0 would vouch for them.
  bool GivesUpOnLogs() const {
    return !OnlyLogs() && run_.header().state() != pb::STATE_SUCCEEDED &&
           presenter_.feed().waited_ms() >= 2 * kHungAfterMs;
  }

  void TakeNews() {
    if (end_) return;
    WatchThread::News news = watch_.Take();
    for (const std::string& notice : news.notices) presenter_.Say(notice);
    for (pb::Run& update : news.updates) {
      for (const int id : run_.Apply(std::move(update))) {
        presenter_.OnTaskChanged(run_.task(id));
        if (options_.on_task) options_.on_task(run_.task(id));
        if (options_.only_task == id && HasEnded(run_.task(id).state())) end_ = absl::OkStatus();
      }
    }
    if (news.end) end_ = std::move(news.end);
    if (end_) presenter_.OnEnded();
  }

  void OnSignal(int signal) {
    if (signal == SIGTSTP) {
      presenter_.HideTable();
      OnSignal(console_.Drain(signals_, kPatienceMs));
      signals_.Suspend();
    } else if (signal == SIGHUP) {
      handle_.Detach();
      if (signal_ == 0) signal_ = signal;
      leaving_ = true;
    } else if (signal == SIGINT || signal == SIGTERM) {
      if (signal_ == 0) signal_ = signal;
      leaving_ = !options_.owns_run || end_ || !AskToStop(signal);
    }
  }

  // Wrappers such as `timeout` signal their child and then its group, which is one request.
  void IgnoreEchoes() {
    const int64_t until_ms = SteadyMs() + kEchoMs;
    while (SteadyMs() < until_ms) signals_.Wait(MsUntil(until_ms));
  }

  // Returns whether to go on waiting for the run's end.
  bool AskToStop(int signal) {
    const bool force = stop_requests_++ > 0;
    if (stop_requests_ > 2) return false;
    if (!force) IgnoreEchoes();
    const char* const how = signal == SIGINT ? "Ctrl-C" : "SIGTERM";
    presenter_.Say(force ? "killing the run"
                         : absl::StrCat("stopping the run; ", how, " again kills it at once"));
    presenter_.SetHint(force ? "killing" : "stopping");
    console_.Flush();
    pb::CancelRequest request;
    request.set_force(force);
    request.set_reason(absl::StrCat("stopped by ", how));
    const absl::Status asked = handle_.Cancel(std::move(request));
    if (!asked.ok()) presenter_.Say(absl::StrCat("cannot stop the run: ", asked.message()));
    return asked.ok() || !force;
  }

  Result Conclude() {
    presenter_.HideTable();
    const bool ended = end_ && end_->ok();
    const bool logs_read = presenter_.CaughtUp() && !presenter_.feed().missed_some();
    int status = ended ? StatusOfRun() : kExitUnreachable;
    if (status == 0 && !logs_read && options_.display == Display::kPassThrough && !OnlyLogs()) {
      status = kExitExecError;
    }
    if (ended && !presenter_.CaughtUp() && !OnlyLogs()) {
      presenter_.Say("some output was not shown; to see it: seedbed logs " + handle_.id());
    }
    if (end_ && !ended) presenter_.Say(end_->message());
    if (ended) {
      PrintSummary();
    } else if (!OnlyLogs()) {
      presenter_.Say(absl::StrCat("run ", handle_.id(),
                                  stop_requests_ > 0 ? " may go on" : " goes on",
                                  "; to follow it: seedbed attach ", handle_.id()));
    }
    pb::Run record = run_.TakeRecord();
    if (options_.json && !record.id().empty()) console_.Print(Stream::kOut, RecordText(record));
    Drain();
    return {.exit_status = signal_ != 0 ? 128 + signal_ : status,
            .run = std::move(record),
            .logs_read = logs_read};
  }

  // Each part is drained before the next, since the two streams may meet again in a pipe.
  void PrintSummary() {
    Drain();
    console_.Print(Stream::kErr, presenter_.FinalTable());
    Drain();
    if (ShowsProgress(options_.display) && signal_ == 0 && presenter_.CaughtUp()) {
      // The report reads every seed's metrics, so Ctrl-C must be free to cut it short.
      signals_.Release();
      const std::string report = report::BriefReport(handle_.dir(), ReadingNote().progress());
      console_.Print(options_.json ? Stream::kErr : Stream::kOut, report);
      Drain();
      console_.Print(Stream::kErr, report.empty() ? "" : "\n");
    }
    console_.Print(Stream::kErr, presenter_.Outcome());
  }

  void Drain() {
    const int signal = console_.Drain(signals_, signal_ != 0 ? kPatienceMs : -1);
    if (signal_ == 0) signal_ = signal;
  }

  int StatusOfRun() {
    const int status = run_.header().state() == pb::STATE_SUCCEEDED ? 0 : kExitFailed;
    if (options_.display != Display::kPassThrough || OnlyLogs()) return status;
    const std::vector<int> seeds = run_.Highlights(1);
    const pb::Attempt* attempt = seeds.empty() ? nullptr : LatestAttempt(run_.task(seeds[0]));
    if (attempt == nullptr) {
      presenter_.Say(absl::StrCat("the command never started: ", run_.header().reason()));
      return kExitExecError;
    }
    if (status == 0) return 0;
    const bool plain_exit = attempt->outcome() == pb::OUTCOME_FAILED && attempt->pid() != 0 &&
                            attempt->has_exit_code() && attempt->signal() == 0;
    if (!plain_exit && signal_ == 0) presenter_.Say(DescribeOutcome(*attempt));
    if (attempt->outcome() == pb::OUTCOME_TIMED_OUT) return kExitTimedOut;
    return attempt->has_exit_code() ? std::max(attempt->exit_code(), kExitFailed) : kExitExecError;
  }

  RunHandle& handle_;
  Signals& signals_;
  const Options options_;
  RunMirror run_;
  Console console_;
  Presenter presenter_;
  WatchThread watch_;

  // Set once no more news will come.
  std::optional<absl::Status> end_;
  // The first signal that asked us to stop or leave.
  int signal_ = 0;
  int stop_requests_ = 0;
  bool leaving_ = false;
};

}  // namespace

Bookmarks MarkAsSeen(const pb::Run& run, int context_lines) {
  constexpr int64_t kContextBytes = int64_t{8} << 10;
  Bookmarks marks;
  std::vector<pb::Task> with_logs;
  for (const pb::Task& task : run.tasks()) {
    if (task.attempts().empty()) continue;
    Bookmark& mark = marks[task.id()];
    // A resumed run starts its monitor's attempts afresh.
    const bool monitor = task.kind() == pb::KIND_MONITOR;
    if (!monitor) mark.events = CountEvents(task);
    if (monitor || task.state() != pb::STATE_SUCCEEDED) with_logs.push_back(task);
  }
  Errand<Bookmarks> errand;
  errand.Start([with_offsets = marks, tasks = std::move(with_logs), context_lines]() mutable {
    for (const pb::Task& task : tasks) {
      const int lines = task.state() == pb::STATE_RUNNING ? context_lines : 0;
      with_offsets[task.id()].logs = LastLinesOf(task, lines, kContextBytes);
    }
    return std::move(with_offsets);
  });
  return errand.Take(SteadyMs() + kHungAfterMs).value_or(std::move(marks));
}

Result Follow(RunHandle& run, Signals& signals, Options options) {
  return Follower(run, signals, std::move(options)).Run();
}

}  // namespace seedbed::follow
