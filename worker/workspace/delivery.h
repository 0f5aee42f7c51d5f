#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/transfer/sender.h"
#include "worker/workspace/fetching.h"
#include "worker/workspace/travel.h"

namespace seedbed {

// Sends one attempt's files home, at the times that travel.h gives. After an error, the next call
// asks what home holds, and goes on from there. Any call may hang. Not thread-safe.
class Delivery {
 public:
  // How often files that grow are looked at, unless looking takes long.
  static constexpr int64_t kPauseMs = 250;

  // `mirror` and `home` must outlive this. `worker` is this one's name.
  Delivery(const Mirror& mirror, Inventory baseline, HomeClient& home, std::string worker,
           OnProgress on_progress);

  // For while the trainer runs.
  absl::Status SendNews();
  // Until SendNews is worth calling again.
  int64_t pause_ms() const { return pause_ms_; }

  // For when all its processes are gone. Success means that its files are durable at home, and then
  // `end` too, which gains a warning if something could not travel.
  absl::Status SendRest(pb::AttemptReport* end);

 private:
  // What is to take its place at home together.
  struct Batch {
    std::vector<pb::Entry> entries;
    // Where their paths start from.
    std::string root;
  };
  // How much of what home holds of a growing file is compared with the file.
  enum class Check : bool { kIfSmall, kAll };

  absl::Status TrySendNews();
  absl::Status TrySendRest(pb::AttemptReport* end);
  absl::Status ForgetHomeIfFailed(absl::Status status);

  // What is here, but for what --leave names.
  absl::StatusOr<Inventory> Look(std::vector<std::string>* left_out = nullptr);
  absl::Status Connect(const Inventory& here);
  // From the task's folder; empty for that itself, and for what is outside.
  std::string Inside(const std::string& path) const;
  bool Grows(const pb::Entry& entry) const;
  bool IsAsFetched(const pb::Entry& entry) const;
  bool IsNews(const pb::Entry& entry) const;
  bool HasRoomAtHome(const std::string& path) const;
  void Own(const std::string& path);

  absl::Status SendGrowth(const Inventory& here, Check check);
  absl::Status SendGrowthOf(const pb::Entry& entry, Check check, Sender& sender);
  // The trainer's state, if it is time for that. `checkpoint` was whole before `here` was seen.
  Inventory PickState(const Inventory& here, const std::optional<std::string>& checkpoint);
  absl::Status SendState(const Inventory& state, const Inventory& here);
  // The news among `entries`, and the removal of what is no longer `here`.
  Batch MakeBatch(const Inventory& entries, const Inventory& here) const;
  absl::Status Commit(const Batch& batch, const char* doing, pb::Delivery last);
  absl::Status Ship(pb::Parcel& parcel);

  const Mirror& mirror_;
  HomeClient& home_;
  const std::string worker_;
  const OnProgress on_progress_;

  // What was fetched, and has not been sent since. Another node may have a newer one at home.
  Inventory untouched_;
  // What was fetched or sent. Nothing else is ever removed at home.
  std::set<std::string> ours_;
  // What home holds, while a delivery is open.
  std::optional<Inventory> held_;
  StagedSizes staged_;
  RestWatch rest_watch_;
  // The trainer has been seen to save faster than the link carries it.
  bool sends_copies_ = false;
  int64_t pause_ms_ = kPauseMs;
};

}  // namespace seedbed
