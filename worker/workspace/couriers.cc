#include "worker/workspace/couriers.h"

#include <utility>
#include <vector>

#include "common/os/files.h"
#include "worker/workspace/housekeeping.h"

namespace seedbed {
namespace {

// A mirror is worth keeping while its run may send more seeds, for its code and its --setup.
constexpr int64_t kSweepIntervalMs = 1'800'000;

}  // namespace

Couriers::Couriers(Courier::Post post, std::string runs_dir)
    : post_(std::move(post)), runs_dir_(std::move(runs_dir)) {
  if (!post_.workspace.empty()) sweeper_.Schedule("", kSweepIntervalMs, [this] { Sweep(); });
}

void Couriers::Receive(pb::CoordinatorMessage* message) const {
  if (message->start().has_shipping()) PointAtMirror(runs_dir_, message->mutable_start());
}

bool Couriers::Add(const pb::Launch& record, bool adopted) {
  if (!record.has_shipping()) return true;
  // An adopted attempt then runs on without a courier, and TakeOver finds it lost.
  if (post_.workspace.empty()) return adopted;
  const std::lock_guard lock(mutex_);
  Run& run = runs_[record.run_dir()];
  run.used_lately = true;
  auto courier = std::make_shared<Courier>(post_, record, run.code_turn, adopted);
  if (!threads_.Post(TaskPlace(record).Dir(), [courier] { courier->Run(); })) return false;
  couriers_[record.key()] = std::move(courier);
  return true;
}

void Couriers::Stop(const pb::Stop& stop, pb::Outcome outcome) {
  if (const std::shared_ptr<Courier> courier = Find(stop.key())) courier->Stop(stop, outcome);
}

bool Couriers::TakeOver(const pb::Launch& record, pb::AttemptReport* report) {
  if (!record.has_shipping()) return false;
  PointAtHome(record, report);
  if (report->phase() != pb::AttemptReport::PHASE_ENDED) return false;
  if (const std::shared_ptr<Courier> courier = Find(record.key())) {
    courier->Finish(*report);
    return true;
  }
  report->mutable_attempt()->set_outcome(pb::OUTCOME_LOST);
  report->mutable_attempt()->set_reason("its worker was started again without its --workspace");
  return false;
}

std::shared_ptr<Courier> Couriers::Find(const pb::AttemptKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = couriers_.find(key);
  return found == couriers_.end() ? nullptr : found->second;
}

void Couriers::Release(const pb::AttemptKey& key) {
  const std::lock_guard lock(mutex_);
  if (const auto released = couriers_.extract(key)) released.mapped()->Release();
}

void Couriers::Close() {
  sweeper_.Close(0);
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, courier] : std::exchange(couriers_, {})) courier->Abandon();
  }
  threads_.AwaitIdle();
}

void Couriers::Sweep() {
  for (const std::string& name : ListDirectory(runs_dir_).value_or(std::vector<std::string>())) {
    const std::string dir = JoinPath(runs_dir_, name);
    std::unique_lock lock(mutex_);
    Run& run = runs_[dir];
    const bool in_use = run.code_turn.use_count() > 1;
    if (std::exchange(run.used_lately, in_use) || in_use) continue;
    // A seed that comes meanwhile waits for its turn at the code, and then makes the mirror anew.
    const std::shared_ptr<std::mutex> code_turn = run.code_turn;
    const std::lock_guard turn(*code_turn);
    lock.unlock();
    RemoveSeedsFiles(dir).IgnoreError();
    lock.lock();
    if (!run.used_lately) runs_.erase(dir);
  }
  TidyWorkspace(post_.workspace);
  sweeper_.Schedule("", kSweepIntervalMs, [this] { Sweep(); });
}

}  // namespace seedbed
