#include "worker/workspace/courier.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/warnings.h"
#include "worker/core/worker_core.h"
#include "worker/workspace/housekeeping.h"
#include "worker/workspace/remarks.h"

namespace seedbed {
namespace {

constexpr int64_t kFirstRetryMs = 20;
constexpr int64_t kLongestRetryMs = 1000;
// Each is a change that the coordinator stores, and a quicker transfer shows none.
constexpr int64_t kProgressIntervalMs = 1000;

pb::Caller CallerOf(const pb::Launch& record, const std::string& instance) {
  pb::Caller caller;
  *caller.mutable_key() = record.key();
  caller.set_instance(instance);
  return caller;
}

}  // namespace

Courier::Courier(const Post& post, pb::Launch record, std::shared_ptr<std::mutex> code_turn,
                 bool adopted)
    : post_(post),
      record_(std::move(record)),
      code_turn_(std::move(code_turn)),
      mirror_(record_),
      home_(post.dialler, CallerOf(record_, post.instance)),
      ready_(adopted) {}

void Courier::Run() {
  std::optional<pb::AttemptReport> end;
  if (const absl::Status fetched = Fetch(); fetched.ok()) {
    end = Deliver();
  } else {
    end = AcceptedReport(record_, post_.worker);
    end->set_phase(pb::AttemptReport::PHASE_ENDED);
    end->set_failed_to_start(absl::IsInvalidArgument(fetched));
    end->mutable_attempt()->set_ended_at_ms(NowMs());
    Fail(fetched, &*end);
  }
  home_.HangUp();
  std::unique_lock lock(mutex_);
  if (end && fate_ == Fate::kOpen) {
    lock.unlock();
    post_.events.on_end(*end);
    lock.lock();
  }
  changed_.wait(lock, [&] { return fate_ != Fate::kOpen; });
  if (fate_ == Fate::kAbandoned) return;
  lock.unlock();
  mirror_.Remove();
}

absl::Status Courier::Fetch() {
  if (const std::lock_guard lock(mutex_); ready_) return absl::OkStatus();
  const OnProgress on_progress = std::bind_front(&Courier::ShowProgress, this);
  RETURN_IF_ERROR(Persist([&]() -> absl::Status {
    // Only tried, so that a stop need not wait for another seed's fetch.
    const std::unique_lock turn(*code_turn_, std::try_to_lock);
    if (!turn) return absl::UnavailableError("another seed is fetching the code");
    RETURN_IF_ERROR(mirror_.Reset());
    return FetchCode(record_, CodeCache(post_.workspace), home_, on_progress);
  }));
  RETURN_IF_ERROR(Persist([&] { return FetchPart(mirror_, home_, on_progress); }));
  {
    const std::lock_guard lock(mutex_);
    if (cut_short_) return absl::CancelledError();
    ready_ = true;
  }
  post_.events.on_ready(record_.key());
  return absl::OkStatus();
}

std::optional<pb::AttemptReport> Courier::Deliver() {
  absl::StatusOr<Inventory> baseline = mirror_.LoadBaseline();
  absl::Status status =
      baseline.ok() ? absl::OkStatus() : absl::AbortedError("its files have left the workspace");
  Delivery delivery(mirror_, std::move(baseline).value_or(Inventory()), home_, post_.worker,
                    std::bind_front(&Courier::ShowProgress, this));
  const auto is_over = [&] { return end_ || fate_ != Fate::kOpen; };
  std::unique_lock lock(mutex_);
  while (status.ok() &&
         !changed_.wait_for(lock, std::chrono::milliseconds(delivery.pause_ms()), is_over)) {
    lock.unlock();
    show_progress_at_ms_ = SteadyMs() + kProgressIntervalMs;
    const absl::Status sent = delivery.SendNews();
    if (absl::IsAborted(sent)) status = sent;
    // What is refused now may be gone by the end.
    if (sent.ok() || IsForGood(sent))
      Show(absl::IsInvalidArgument(sent) ? std::string(sent.message()) : "");
    lock.lock();
  }
  if (!status.ok()) {
    lock.unlock();
    pb::Stop kill;
    *kill.mutable_key() = record_.key();
    kill.set_mode(pb::Stop::MODE_KILL);
    kill.set_reason(std::string(status.message()));
    post_.events.on_superseded(kill);
    lock.lock();
  }
  changed_.wait(lock, is_over);
  if (!end_) return std::nullopt;
  pb::AttemptReport end = *end_;
  lock.unlock();

  AddRemarks(mirror_, end.mutable_attempt());
  if (status.ok()) status = Persist([&] { return delivery.SendRest(&end); });
  if (status.ok()) return end;
  if (end.attempt().outcome() == pb::OUTCOME_SUCCEEDED) {
    Fail(status, &end);
    std::string& reason = *end.mutable_attempt()->mutable_reason();
    reason += "; it had finished, but its files did not come home";
    if (!absl::IsInvalidArgument(status)) return end;
    const absl::StatusOr<std::string> kept = mirror_.Rescue(RefusedDir(post_.workspace));
    if (kept.ok()) reason += ", and lie there in " + Printable(*kept);
  } else if (absl::IsAborted(status) && end.attempt().outcome() == pb::OUTCOME_FAILED) {
    Fail(status, &end);  // No trainer is to blame for failing without its files.
  } else if (absl::IsInvalidArgument(status)) {
    AddWarning(ValidUtf8(absl::StrCat("its last files did not come home: ", status.message())),
               end.mutable_attempt()->mutable_warnings());
  }
  return end;
}

absl::Status Courier::Persist(absl::FunctionRef<absl::Status()> step) {
  show_progress_at_ms_ = SteadyMs() + kProgressIntervalMs;
  for (int64_t pause_ms = kFirstRetryMs;;
       pause_ms = std::min(pause_ms + (pause_ms / 4), kLongestRetryMs)) {
    absl::Status status = step();
    if (status.ok() || IsForGood(status)) {
      Show("");
      return status;
    }
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, std::chrono::milliseconds(pause_ms), [&] { return cut_short_; })) {
      return absl::CancelledError();
    }
  }
}

bool Courier::IsForGood(const absl::Status& failure) {
  if (absl::IsAborted(failure) || absl::IsInvalidArgument(failure)) return true;
  // These mend by themselves, and the coordinator knows best when a link is down.
  if (!absl::IsUnavailable(failure) && !absl::IsOutOfRange(failure) &&
      !absl::IsCancelled(failure)) {
    Show(absl::StrCat("its files cannot be moved: ", failure.message()));
  }
  return false;
}

void Courier::Fail(const absl::Status& why, pb::AttemptReport* report) {
  pb::Attempt& attempt = *report->mutable_attempt();
  attempt.set_outcome(absl::IsAborted(why) ? pb::OUTCOME_LOST : pb::OUTCOME_FAILED);
  attempt.set_reason(ValidUtf8(why.message()));
  if (!absl::IsCancelled(why)) return;
  const std::lock_guard lock(mutex_);
  attempt.set_outcome(stop_outcome_);
  attempt.set_reason(stop_reason_);
}

void Courier::ShowProgress(const char* doing, int64_t done_bytes, int64_t total_bytes) {
  if (SteadyMs() < show_progress_at_ms_) return;
  show_progress_at_ms_ = SteadyMs() + kProgressIntervalMs;
  Show(absl::StrCat(doing, ": ", FormatBytes(done_bytes), " of ", FormatBytes(total_bytes)));
}

void Courier::Show(const std::string& hindrance) {
  if (std::exchange(shown_, hindrance) == hindrance) return;
  post_.events.on_hindrance(record_.key(), ValidUtf8(hindrance));
}

void Courier::Stop(const pb::Stop& stop, pb::Outcome outcome) {
  const std::lock_guard lock(mutex_);
  if (cut_short_ || (ready_ && stop.mode() != pb::Stop::MODE_KILL)) return;
  stop_outcome_ = outcome;
  stop_reason_ = stop.reason();
  CutShort();
}

void Courier::Finish(const pb::AttemptReport& end) {
  const std::lock_guard lock(mutex_);
  if (!end_) end_ = end;
  changed_.notify_all();
}

void Courier::Release() {
  const std::lock_guard lock(mutex_);
  fate_ = Fate::kReleased;
  CutShort();
}

void Courier::Abandon() {
  const std::lock_guard lock(mutex_);
  fate_ = Fate::kAbandoned;
  CutShort();
}

void Courier::CutShort() {
  cut_short_ = true;
  home_.Cancel();
  changed_.notify_all();
}

}  // namespace seedbed
