#include "worker/core/worker_core.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/run/packing.h"
#include "common/run/waste.h"

namespace seedbed {

bool KeyOrder::operator()(const pb::AttemptKey& a, const pb::AttemptKey& b) const {
  const auto numbers = [](const pb::AttemptKey& key) {
    return std::tuple(key.generation(), key.task(), key.placement(), key.node_rank());
  };
  return a.run_id() != b.run_id() ? a.run_id() < b.run_id() : numbers(a) < numbers(b);
}

pb::Launch RecordOf(const pb::Launch& launch) {
  pb::Launch record = launch;
  record.clear_command();
  record.clear_environment();
  return record;
}

pb::AttemptReport AcceptedReport(const pb::Launch& launch, const std::string& worker) {
  pb::AttemptReport report;
  *report.mutable_key() = launch.key();
  report.mutable_attempt()->set_number(launch.number());
  report.mutable_attempt()->set_worker(worker);
  *report.mutable_attempt()->mutable_gpus() = launch.gpus();
  return report;
}

pb::AttemptReport DeliveringReport(pb::AttemptReport end) {
  // One that never ran says nothing good of its worker.
  const bool ran = end.attempt().pid() != 0;
  end.set_phase(ran ? pb::AttemptReport::PHASE_RUNNING : pb::AttemptReport::PHASE_ACCEPTED);
  end.set_delivering(ran);
  end.clear_failed_to_start();
  pb::Attempt& attempt = *end.mutable_attempt();
  attempt.clear_outcome();
  attempt.clear_exit_code();
  attempt.clear_signal();
  attempt.clear_reason();
  attempt.clear_stderr_tail();
  attempt.clear_ended_at_ms();
  return end;
}

pb::AttemptReport Shortage(const absl::Status& why) {
  pb::AttemptReport report;
  report.set_phase(pb::AttemptReport::PHASE_REFUSED);
  report.set_failed_to_start(true);
  report.mutable_attempt()->set_reason(ValidUtf8(why.message()));
  return report;
}

WorkerCore::WorkerCore(std::string instance, pb::Machine machine)
    : instance_(std::move(instance)), machine_(std::move(machine)) {}

void WorkerCore::Admit(const pb::Launch& record) {
  Attempt& attempt = Add(record.key());
  attempt.record = RecordOf(record);
  attempt.report = AcceptedReport(record, machine_.name());
  ++live_;
  live_seeds_ += record.kind() == pb::KIND_TRAIN;
}

WorkerEffects WorkerCore::OnConnected() {
  connected_ = true;
  WorkerEffects effects;
  pb::Hello* hello = effects.send.emplace_back().mutable_hello();
  hello->set_protocol(kWorkerProtocol);
  hello->set_knows_later_fields(true);
  hello->set_instance(instance_);
  *hello->mutable_machine() = machine_;
  for (const auto& [key, attempt] : attempts_) *hello->add_attempts() = attempt.report;
  if (leaving()) SayGoodbye(&effects);
  return effects;
}

WorkerEffects WorkerCore::OnMessage(const pb::CoordinatorMessage& message) {
  WorkerEffects effects;
  if (message.has_start()) OnStart(message.start(), &effects);
  if (message.has_stop()) OnStop(message.stop(), &effects);
  if (message.has_acknowledge()) OnAcknowledge(message.acknowledge(), &effects);
  return effects;
}

Slots WorkerCore::Free() const {
  Slots free(machine_);
  for (const auto& [key, attempt] : attempts_) {
    if (attempt.record && attempt.record->kind() == pb::KIND_TRAIN && !IsFinal(attempt.report) &&
        !attempt.report.delivering()) {
      free.Take(attempt.record->resources(), attempt.record->gpus());
    }
  }
  return free;
}

absl::Status WorkerCore::CheckRoom(const pb::Launch& launch) const {
  if (goodbye_) return absl::AbortedError(*goodbye_);
  if (launch.kind() != pb::KIND_TRAIN) return absl::OkStatus();
  for (const std::string& name : launch.gpus()) {
    const pb::Gpu* gpu = FindGpu(machine_, name);
    if (gpu == nullptr || gpu->locked_by().empty()) continue;
    return absl::AbortedError(absl::StrCat("GPU ", name, " is held by ", gpu->locked_by()));
  }
  return Free().Check(launch.resources(), launch.gpus());
}

void WorkerCore::OnStart(const pb::Launch& launch, WorkerEffects* effects) {
  if (const auto known = attempts_.find(launch.key()); known != attempts_.end()) {
    Report(known->second, effects);
    return;
  }
  const absl::Status room = CheckRoom(launch);
  if (room.ok()) {
    Admit(launch);
    effects->start.push_back(launch);
    return;
  }
  Attempt& refused = Add(launch.key());
  refused.report = AcceptedReport(launch, machine_.name());
  refused.report.set_phase(pb::AttemptReport::PHASE_REFUSED);
  refused.report.mutable_attempt()->set_reason(std::string(room.message()));
  Report(refused, effects);
}

void WorkerCore::OnStop(const pb::Stop& stop, WorkerEffects* effects) {
  const bool overtook_start = !attempts_.contains(stop.key());
  Attempt& attempt = Add(stop.key());
  if (overtook_start) {
    attempt.report.set_phase(pb::AttemptReport::PHASE_ENDED);
    attempt.report.mutable_attempt()->set_worker(machine_.name());
    attempt.report.mutable_attempt()->set_outcome(pb::OUTCOME_CANCELLED);
    attempt.report.mutable_attempt()->set_reason(stop.reason());
  }
  if (IsFinal(attempt.report)) {
    Report(attempt, effects);
  } else if (Escalate(stop.mode(), &attempt)) {
    effects->stop.push_back(stop);
  }
}

void WorkerCore::OnAcknowledge(const pb::AttemptKey& key, WorkerEffects* effects) {
  const auto known = attempts_.find(key);
  if (known == attempts_.end() || !IsFinal(known->second.report)) return;
  if (known->second.record) effects->forget.push_back(key);
  attempts_.erase(known);
}

WorkerEffects WorkerCore::OnReport(const pb::AttemptReport& report) {
  WorkerEffects effects;
  const auto known = attempts_.find(report.key());
  if (known == attempts_.end() || IsFinal(known->second.report)) return effects;
  Attempt& attempt = known->second;
  const pb::AttemptReport earlier = std::exchange(attempt.report, report);
  FillFromEarlier(earlier, &attempt.report);
  if (!IsFinal(report)) attempt.report.set_hindrance(earlier.hindrance());
  KeepPackings(earlier.attempt(), attempt.report.mutable_attempt());
  if (IsFinal(report) && attempt.record) {
    if (attempt.record->kind() == pb::KIND_TRAIN) {
      NoteWhatWasHeld(attempt.record->resources(), machine_, attempt.report.mutable_attempt());
    }
    --live_;
    live_seeds_ -= attempt.record->kind() == pb::KIND_TRAIN;
  }
  Report(attempt, &effects);
  return effects;
}

WorkerEffects WorkerCore::Explain(const pb::AttemptKey& key, const std::string& reason) {
  const auto known = attempts_.find(key);
  if (known == attempts_.end()) return {};
  pb::AttemptReport report = known->second.report;
  report.mutable_attempt()->set_reason(reason);
  return OnReport(report);
}

WorkerEffects WorkerCore::OnHindrance(const pb::AttemptKey& key, const std::string& hindrance) {
  WorkerEffects effects;
  const auto known = attempts_.find(key);
  if (known == attempts_.end() || IsFinal(known->second.report)) return effects;
  known->second.report.set_hindrance(hindrance);
  Report(known->second, &effects);
  return effects;
}

WorkerEffects WorkerCore::OnPackings(const pb::AttemptKey& key, const pb::Attempt& notes) {
  WorkerEffects effects;
  const auto known = attempts_.find(key);
  if (known == attempts_.end() || IsFinal(known->second.report)) return effects;
  Attempt& attempt = known->second;
  const bool is_news = !notes.packings().empty() || !attempt.report.attempt().shared_gpu();
  KeepPackings(notes, attempt.report.mutable_attempt());
  // A report of an attempt that is not running yet would claim that it has been recorded.
  if (is_news && attempt.report.phase() == pb::AttemptReport::PHASE_RUNNING)
    Report(attempt, &effects);
  return effects;
}

WorkerEffects WorkerCore::OnMachine(pb::Machine machine) {
  machine_ = std::move(machine);
  WorkerEffects effects;
  if (connected_) *effects.send.emplace_back().mutable_machine() = machine_;
  return effects;
}

WorkerEffects WorkerCore::Leave(const std::string& reason) {
  WorkerEffects effects;
  if (leaving()) return effects;
  goodbye_ = reason;
  SayGoodbye(&effects);
  return effects;
}

WorkerEffects WorkerCore::HandBack(const std::string& reason, pb::Stop::Mode mode) {
  WorkerEffects effects = Leave(reason);
  for (auto& [key, attempt] : attempts_) {
    if (IsFinal(attempt.report) || !Escalate(mode, &attempt)) continue;
    pb::Stop& stop = effects.hand_back.emplace_back();
    *stop.mutable_key() = key;
    stop.set_mode(mode);
    stop.set_reason(reason);
  }
  return effects;
}

const pb::Launch* WorkerCore::Find(const pb::AttemptKey& key) const {
  const auto known = attempts_.find(key);
  if (known == attempts_.end()) return nullptr;
  const std::optional<pb::Launch>& record = known->second.record;
  return record ? &*record : nullptr;
}

bool WorkerCore::is_training() const {
  return std::ranges::any_of(attempts_, [](const auto& it) {
    const pb::AttemptReport& report = it.second.report;
    return report.phase() == pb::AttemptReport::PHASE_RUNNING && !report.delivering();
  });
}

int64_t WorkerCore::LongestGraceMs() const {
  int64_t longest = 0;
  for (const auto& [key, attempt] : attempts_) {
    if (attempt.record) longest = std::max(longest, attempt.record->stop().grace_ms());
  }
  return longest;
}

WorkerCore::Attempt& WorkerCore::Add(const pb::AttemptKey& key) {
  Attempt& attempt = attempts_[key];
  *attempt.report.mutable_key() = key;
  return attempt;
}

bool WorkerCore::Escalate(pb::Stop::Mode mode, Attempt* attempt) {
  if (attempt->stopping && !IsMoreUrgent(mode, *attempt->stopping)) return false;
  attempt->stopping = mode;
  return true;
}

void WorkerCore::Report(const Attempt& attempt, WorkerEffects* effects) const {
  if (connected_) *effects->send.emplace_back().mutable_report() = attempt.report;
}

void WorkerCore::SayGoodbye(WorkerEffects* effects) const {
  if (!connected_) return;
  effects->send.emplace_back().mutable_goodbye()->set_reason(goodbye_.value_or(""));
}

}  // namespace seedbed
