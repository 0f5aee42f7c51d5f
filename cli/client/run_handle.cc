#include "cli/client/run_handle.h"

#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "absl/strings/match.h"
#include "cli/client/live_hosts.h"
#include "cli/client/run_index.h"
#include "common/base/clock.h"
#include "common/base/glance.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/run/run_filter.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"

namespace seedbed {
namespace {

// A coordinator knows a run only by the path where it was submitted.
void FollowMove(const std::string& dir, pb::Run* run) {
  const std::string former = run->dir();
  if (former == dir) return;
  const auto follow = [&](std::string* path) {
    if (absl::StartsWith(*path, former)) path->replace(0, former.size(), dir);
  };
  run->set_dir(dir);
  for (pb::VariantRecord& variant : *run->mutable_variants()) follow(variant.mutable_dir());
  for (pb::Task& task : *run->mutable_tasks()) {
    follow(task.mutable_dir());
    follow(task.mutable_stdout_path());
    follow(task.mutable_stderr_path());
    if (task.has_superseded_dir()) follow(task.mutable_superseded_dir());
  }
}

}  // namespace

RunHandle::RunHandle(Place place, Fd parent_pipe)
    : place_(std::move(place)), parent_pipe_(std::move(parent_pipe)) {}

int64_t RunHandle::patience_ms() const { return embedded() ? 5000 : Client::kPatienceMs; }

absl::Status RunHandle::ReadDirectory(OnPage on_page) const {
  const RunFiles files(dir());
  const absl::StatusOr<std::string> marker = files.ReadId();
  if (marker.ok() ? *marker != id() : absl::IsNotFound(marker.status())) {
    return NoLongerThere(id(), dir());
  }
  ASSIGN_OR_RETURN(const pb::RunSpec spec, files.LoadSpec());
  ASSIGN_OR_RETURN(const bool given, files.ReadLongRecord(spec, on_page));
  if (given) return absl::OkStatus();
  ASSIGN_OR_RETURN(SavedRun saved, place_.is_copy ? files.Load() : files.LoadCurrent());
  if (place_.is_copy && !HasEnded(saved.record.state())) {
    files.Salvage(&saved);
    if (saved.record.state() != pb::STATE_SUCCEEDED) {
      saved.record.set_reason("this directory is a copy, made before the run ended");
    }
  }
  on_page(std::move(saved.record));
  return absl::OkStatus();
}

// The directory tells all of a run that has ended, and an embedded host may leave at any time.
absl::Status RunHandle::ReadDirectoryInstead(const absl::Status& unanswered, OnPage on_page) const {
  bool usable = false;
  absl::Status read = ReadDirectory([&](pb::Run page) {
    usable = embedded() || HasEnded(page.state());
    if (!HasEnded(page.state())) page.set_doubt(ValidUtf8(unanswered.message()));
    return usable && on_page(std::move(page));
  });
  return usable ? read : unanswered;
}

absl::Status RunHandle::Read(OnPage on_page) {
  if (place_.client == nullptr) return ReadDirectory(on_page);
  int given = 0;
  const auto pass_on = [&](pb::Run page) {
    given += page.tasks_size();
    FollowMove(dir(), &page);
    return on_page(std::move(page));
  };
  const absl::Status live = place_.client->ReadRun(id(), pass_on, patience_ms());
  if (live.ok()) return absl::OkStatus();
  return ReadDirectoryInstead(live, [&](pb::Run page) {
    const int repeated = std::min(given, page.tasks_size());
    page.mutable_tasks()->DeleteSubrange(0, repeated);
    given -= repeated;
    return on_page(std::move(page));
  });
}

absl::StatusOr<pb::Run> RunHandle::Record(Detail detail) {
  pb::Run record;
  const auto keep = [&](pb::Run page) {
    if (detail == Detail::kHeader) page.clear_tasks();
    if (record.id().empty()) {
      record = std::move(page);
    } else {
      record.mutable_tasks()->MergeFrom(page.tasks());
    }
    return detail == Detail::kTasks;
  };
  if (detail == Detail::kTasks || place_.client == nullptr) {
    RETURN_IF_ERROR(Read(keep));
  } else if (absl::StatusOr<pb::Run> live = place_.client->GetHeader(id(), patience_ms());
             live.ok()) {
    record = *std::move(live);
    FollowMove(dir(), &record);
  } else {
    RETURN_IF_ERROR(ReadDirectoryInstead(live.status(), keep));
  }
  return record;
}

absl::Status RunHandle::CheckDirectory() const {
  Glance<bool> look(dir(),
                    [dir = dir(), id = id()] { return RunFiles(dir).ReadId().value_or("") == id; });
  const std::optional<bool> ours = look.Await(SteadyMs() + kGlanceMs);
  if (!ours) return absl::UnavailableError("the file system at " + dir() + " does not answer");
  return *ours ? absl::OkStatus() : NoLongerThere(id(), dir());
}

bool RunHandle::HasEndedOnDisk() const {
  Glance<bool> look(
      dir(), [place = Place{id(), dir(), place_.coordinator, nullptr, place_.is_copy}] {
        return HasEnded(RunHandle(place).Record(Detail::kHeader).value_or(pb::Run()).state());
      });
  return look.Await(SteadyMs() + kGlanceMs).value_or(false);
}

bool RunHandle::Nap(int ms) {
  for (int slept = 0; slept < ms && !stop_watching_; slept += 50) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(ms, 50)));
  }
  return !stop_watching_;
}

absl::Status RunHandle::Watch(const Watcher& watcher) {
  bool heard = submitted_;
  bool lost = false;
  // An ended run can wait only for its record.
  std::string awaited;
  const auto on_update = [&](const pb::RunUpdate& update) {
    heard = true;
    awaited = update.run().waiting_for();
    if (std::exchange(lost, false)) watcher.on_notice("the coordinator is back");
    if (update.run().dir() == dir()) return watcher.on_update(update);
    pb::RunUpdate moved = update;
    FollowMove(dir(), moved.mutable_run());
    watcher.on_update(moved);
  };
  const auto on_quiet = [&](const pb::Run& header) {
    if (HasEnded(header.state())) watcher.on_unfinalized(header);
  };
  while (place_.client != nullptr) {
    absl::Status status = place_.client->WatchRun(id(), on_update, on_quiet);
    if (stop_watching_) return absl::CancelledError();
    if (status.ok()) {
      if (!awaited.empty()) {
        watcher.on_notice(absl::StrCat(
            "the final run.json could not be written; seedbed keeps trying in the background, and "
            "waits for ",
            awaited));
      }
      if (embedded()) AwaitHostsExit(watcher);
      return status;
    }
    if (embedded() || HasEndedOnDisk()) break;
    if (absl::IsNotFound(status) || absl::IsUnauthenticated(status) || !heard) return status;
    if (!std::exchange(lost, true)) {
      watcher.on_notice(
          "lost the coordinator; the run goes on, and is followed again when it is back");
    }
    Nap(250);
  }
  absl::Status watched = WatchDirectory(watcher);
  if (embedded()) ClearAwayKilledHost(id());
  return watched;
}

// Waiting for that lets a script resume the run, reuse its path, or count processes.
void RunHandle::AwaitHostsExit(const Watcher& watcher) {
  Detach();
  const RunFiles files(dir());
  const bool in_place = files.ReadId().value_or("") == id();
  const int64_t deadline_ms = SteadyMs() + 2000;
  while (in_place ? files.IsClaimed() : Exists(HostEntryPath(id()))) {
    if (SteadyMs() >= deadline_ms || !Nap(1)) return;
  }
  if (in_place) return;
  if (const std::optional<IndexedRun> indexed = FindInIndex(id()); indexed && indexed->dir != dir())
    watcher.on_notice("the run directory has been moved to " + indexed->dir);
}

absl::Status RunHandle::WatchDirectory(const Watcher& watcher) {
  // Longer than a resume waits, since here nobody has said that the run should be dead.
  constexpr int64_t kGiveUpMs = 30'000;
  const RunFiles files(dir());
  std::string signs;
  int64_t changed_at_ms = 0;
  std::string doubt;
  while (true) {
    // Both are asked first, so that no change goes unread.
    std::string fresh = files.SaysEnded() && changed_at_ms == 0 ? "" : files.ReadSignsOfLife();
    const bool claimed = files.IsClaimed();
    absl::StrAppend(&fresh, claimed ? " claimed" : " free");
    if (fresh != signs) {
      signs = std::move(fresh);
      changed_at_ms = SteadyMs();
      bool ended = false;
      RETURN_IF_ERROR(ReadDirectory([&](pb::Run page) {
        ended = HasEnded(page.state());
        if (!ended && !embedded()) return false;
        if (doubt.empty() && page.has_doubt()) watcher.on_notice(page.doubt());
        doubt = page.doubt();
        pb::RunUpdate update;
        *update.mutable_run() = std::move(page);
        watcher.on_update(update);
        return !stop_watching_;
      }));
      if (ended && !stop_watching_) return absl::OkStatus();
      if (!embedded()) return NoCoordinator();
    } else if (!doubt.empty() && SteadyMs() - changed_at_ms > kGiveUpMs) {
      return absl::UnavailableError(absl::StrCat(
          "run ", id(), " has shown no sign of life for ", FormatDurationMs(kGiveUpMs),
          "; if its machine or its job has ended, go on with: seedbed resume ", ShellQuote(dir())));
    }
    if (!Nap(doubt.empty() ? 200 : 1000)) return absl::CancelledError();
  }
}

absl::Status RunHandle::NoCoordinator() const {
  return absl::UnavailableError(absl::StrCat(
      "run ", id(),
      embedded() ? " has a host that cannot be reached; try again as its owner, on the "
                   "machine where it was started"
                 : " is on a cluster; leave out --local, or name that cluster's "
                   "access.json with --access"));
}

void RunHandle::StopWatching() {
  stop_watching_ = true;
  if (place_.client != nullptr) place_.client->StopWatching();
}

absl::Status RunHandle::Cancel(pb::CancelRequest request, int64_t timeout_ms) {
  request.set_run(id());
  absl::Status status = place_.client != nullptr
                            ? place_.client->Cancel(request, std::min(timeout_ms, patience_ms()))
                            : NoCoordinator();
  return status.ok() || HasEndedOnDisk() ? absl::OkStatus() : status;
}

absl::StatusOr<Client*> RunHandle::Coordinator() const {
  if (place_.client == nullptr) return NoCoordinator();
  return place_.client.get();
}

void RunHandle::Detach() {
  if (parent_pipe_) send(parent_pipe_.get(), "", 1, MSG_NOSIGNAL);
}

}  // namespace seedbed
