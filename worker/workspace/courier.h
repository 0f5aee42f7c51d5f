#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "worker/workspace/delivery.h"

namespace seedbed {

// Sees one attempt's files out to a workspace and home again. Whatever goes wrong on the way is
// tried again, until home refuses or the attempt is killed. Only Run blocks. Thread-safe.
class Courier {
 public:
  // Called from Run.
  struct Events {
    // Its keeper may start.
    std::function<void(const pb::AttemptKey&)> on_ready;
    // See AttemptReport.hindrance.
    std::function<void(const pb::AttemptKey&, const std::string&)> on_hindrance;
    // Nothing of it can come home any more, so it is to be killed.
    std::function<void(const pb::Stop&)> on_superseded;
    // Its end, which is a success only if its files are at home. It follows Finish, or comes in the
    // place of `on_ready`.
    std::function<void(const pb::AttemptReport&)> on_end;
  };
  // What the couriers of one worker share.
  struct Post {
    std::string worker;
    std::string instance;
    Dialler dialler;
    std::string workspace;
    Events events;
  };

  // `post` must outlive this. `code_turn` is the same for all attempts of a run. An `adopted`
  // attempt is a predecessor's, and needs nothing fetched.
  Courier(const Post& post, pb::Launch record, std::shared_ptr<std::mutex> code_turn, bool adopted);

  // Returns after Release or Abandon.
  void Run();

  // Any stop ends the fetching, but only a kill ends the delivery. It would then have `outcome`.
  void Stop(const pb::Stop& stop, pb::Outcome outcome);
  // The attempt's processes are gone.
  void Finish(const pb::AttemptReport& end);
  // The coordinator has stored its end, and its files here can go.
  void Release();
  // Leaves all as it is, for a successor.
  void Abandon();

 private:
  enum class Fate { kOpen, kReleased, kAbandoned };

  absl::Status Fetch();
  // The attempt's end, once it has one.
  std::optional<pb::AttemptReport> Deliver();
  // Calls `step` until it succeeds, is refused, or is cut short.
  absl::Status Persist(absl::FunctionRef<absl::Status()> step);
  // Whether the failure of a step is to stand; if not, it is shown.
  bool IsForGood(const absl::Status& failure);
  // Turns `report` into that of an attempt whose files could not be moved.
  void Fail(const absl::Status& why, pb::AttemptReport* report);
  void ShowProgress(const char* doing, int64_t done_bytes, int64_t total_bytes);
  void Show(const std::string& hindrance);
  void CutShort();

  const Post& post_;
  const pb::Launch record_;
  const std::shared_ptr<std::mutex> code_turn_;
  const Mirror mirror_;
  HomeClient home_;
  // Run's own.
  std::string shown_;
  int64_t show_progress_at_ms_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool ready_;
  bool cut_short_ = false;
  pb::Outcome stop_outcome_ = pb::OUTCOME_LOST;
  std::string stop_reason_;
  std::optional<pb::AttemptReport> end_;
  Fate fate_ = Fate::kOpen;
};

}  // namespace seedbed
