#include "tests/sim/node.h"

#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "coordinator/core/attempts.h"
#include "tests/coordinator/core/specs.h"
#include "tests/sim/keeper.h"
#include "tests/sim/traveller.h"

namespace seedbed::sim {
namespace {

pb::Machine RandomMachine(Stage& stage, const std::string& name, bool has_workspace) {
  pb::Machine machine = MakeMachine(name, 2 + stage.Roll(2), 2);
  machine.set_allocation(name);
  machine.set_workspace(has_workspace);
  machine.set_guest(has_workspace);
  return machine;
}

}  // namespace

Node::Node(Stage& stage, const std::string& name, bool has_workspace)
    : stage_(stage), machine_(RandomMachine(stage, name, has_workspace)), mount_(stage, name) {}

void Node::Tick() {
  std::erase_if(keepers_, [](const auto& keeper) { return keeper->gone(); });
  for (const auto& keeper : keepers_) keeper->Tick(welcomed_ && keeper->instance() == instance_);
  TickWorker();
}

void Node::TickWorker() {
  if (!stage_.faulty) link_.cut = false;
  if (worker_ && worker_->leaving() && worker_->all_acknowledged()) KillWorker();
  if (!worker_) {
    if (stage_.faulty && !stage_.OneIn(8)) return;
    TRACE(stage_, name(), ": a worker starts");
    worker_.emplace(instance_, machine_);
    for (auto& [key, record] : records_) {
      worker_->Admit(record.launch);
      record.heard = pb::AttemptReport::PHASE_ACCEPTED;
    }
  }
  for (auto& [key, record] : records_) HearKeeper(record);
  if (link_.cut) {
    if (stage_.OneIn(4)) HangUp();
    return;
  }
  if (!worker_->connected() && stage_.Promptly()) Perform(worker_->OnConnected());
  Receive();
}

void Node::HearKeeper(Record& record) {
  if (record.heard == pb::AttemptReport::PHASE_ENDED || !stage_.Promptly()) return;
  const pb::AttemptKey& key = record.launch.key();
  if (const Actor* keeper = FindKeeper(key)) {
    const bool is_news = keeper->report().phase() != record.heard ||
                         keeper->report().delivering() != record.heard_delivering;
    if (keeper->suspended() || !is_news) return;
    record.heard_delivering = keeper->report().delivering();
    record.heard = keeper->report().phase();
    Perform(worker_->OnReport(keeper->report()));
  } else if (mount_.healthy()) {
    record.heard = pb::AttemptReport::PHASE_ENDED;
    const auto exit_record =
        RunFiles(record.launch.run_dir(), stage_.file_server).ReadExitRecord(key);
    Perform(worker_->OnReport(exit_record.value_or(core::EndedReport(key, pb::OUTCOME_LOST, ""))));
  }
}

void Node::Receive() {
  for (; !link_.cut && !link_.down.empty() && stage_.Promptly(); link_.down.pop_front()) {
    welcomed_ |= link_.down.front().has_welcome();
    Perform(worker_->OnMessage(link_.down.front()));
  }
}

void Node::Perform(const WorkerEffects& effects) {
  for (const pb::WorkerMessage& message : effects.send) {
    link_.up.insert(link_.up.end(),
                    stage_.faulty && !message.has_hello() && stage_.OneIn(10) ? 2 : 1, message);
  }
  for (const pb::Launch& launch : effects.start) Start(launch);
  for (const pb::Stop& stop : effects.stop) {
    const bool finish = stop.mode() == pb::Stop::MODE_FINISH;
    if (Actor* keeper = FindKeeper(stop.key())) {
      keeper->Stop(stop.mode(), finish ? pb::OUTCOME_SUCCEEDED : pb::OUTCOME_CANCELLED);
    }
  }
  for (const pb::Stop& stop : effects.hand_back) {
    if (Actor* keeper = FindKeeper(stop.key())) keeper->Stop(stop.mode(), pb::OUTCOME_LOST);
  }
  for (const pb::AttemptKey& key : effects.forget) {
    if (Actor* keeper = FindKeeper(key)) keeper->Acknowledge();
    records_.erase(key);
  }
}

void Node::Start(const pb::Launch& launch) {
  if (stage_.now_ms < work_dir_full_until_ms_) {
    pb::AttemptReport refusal = AcceptedReport(launch, name());
    refusal.set_phase(pb::AttemptReport::PHASE_REFUSED);
    return Perform(worker_->OnReport(refusal));
  }
  if (stage_.sabotage != Sabotage::kRecordLate || !stage_.OneIn(4))
    records_[launch.key()] = {RecordOf(launch)};
  if (launch.has_shipping()) {
    keepers_.push_back(std::make_shared<Traveller>(stage_, machine_, instance_, launch));
  } else {
    keepers_.push_back(std::make_shared<Keeper>(stage_, mount_, machine_, instance_, launch));
  }
}

Actor* Node::FindKeeper(const pb::AttemptKey& key) {
  for (const auto& keeper : keepers_) {
    const pb::AttemptKey& its = keeper->launch().key();
    if (its.task() != key.task() || keeper->gone() || keeper->instance() != instance_) continue;
    if (!KeyOrder()(its, key) && !KeyOrder()(key, its)) return keeper.get();
  }
  return nullptr;
}

Actor* Node::AnyKeeper() {
  return keepers_.empty() ? nullptr
                          : keepers_[stage_.Roll(static_cast<int>(keepers_.size()))].get();
}

void Node::HangUp() {
  if (welcomed_) TRACE(stage_, name(), ": the stream breaks");
  if (worker_) worker_->OnDisconnected();
  welcomed_ = false;
  link_.stream_is_stale = true;
  link_.up.clear();
  link_.down.clear();
}

void Node::KillWorker() {
  TRACE(stage_, name(), ": the worker is gone");
  HangUp();
  worker_.reset();
}

void Node::LoseRecords() {
  TRACE(stage_, name(), ": the worker's records are lost");
  records_.clear();
  instance_ += "'";
  if (!machine_.workspace()) return;
  // Their trainers would run on, but nothing of theirs can be heard of again.
  for (const auto& keeper : keepers_) keeper->Kill();
}

void Node::ShutWorkerDown() {
  TRACE(stage_, name(), ": the worker is shut down");
  if (worker_) Perform(worker_->HandBack("shut down", pb::Stop::MODE_GRACEFUL));
}

void Node::PowerOff() {
  KillWorker();
  LoseRecords();
  for (const auto& keeper : keepers_) keeper->Kill();
  link_.cut = true;
}

void Node::SuspendKeeper() {
  Actor* keeper = AnyKeeper();
  if (keeper == nullptr) return;
  TRACE(stage_, name(), ": SIGSTOP to the keeper of ", KeyName(keeper->launch().key()));
  keeper->Suspend(1 + stage_.Roll(50));
}

void Node::KillKeeper() {
  Actor* keeper = AnyKeeper();
  if (keeper == nullptr) return;
  TRACE(stage_, name(), ": SIGKILL to the keeper of ", KeyName(keeper->launch().key()));
  keeper->Kill();
}

std::string Node::Leftovers() const {
  std::string text;
  for (const auto& keeper : keepers_) {
    // Only its lease could end a keeper that no worker knows.
    if (keeper->instance() != instance_ && stage_.judge.IsExcused(keeper->launch())) continue;
    absl::StrAppend(&text, name(), " runs ", KeyName(keeper->launch().key()), "\n");
  }
  for (const auto& [key, record] : records_)
    absl::StrAppend(&text, name(), " keeps ", KeyName(key), "\n");
  return text;
}

}  // namespace seedbed::sim
