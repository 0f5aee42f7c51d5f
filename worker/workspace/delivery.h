#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/transfer/sender.h"
#include "worker/workspace/fetching.h"

namespace seedbed {

// Sends one attempt's files home: logs and metrics as they grow, a checkpoint once it is whole, and
// the rest at the end. After an error, the next call asks what home holds, and goes on from there.
// Any call may hang. Not thread-safe.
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
  absl::Status TrySendNews();
  absl::Status TrySendRest(pb::AttemptReport* end);
  absl::Status Checked(absl::Status status);

  // What is here, but for what --leave names.
  absl::StatusOr<Inventory> Look(std::vector<std::string>* left_out = nullptr);
  absl::Status Connect(const Inventory& here);
  bool Grows(const pb::Entry& entry) const;
  bool IsAsFetched(const pb::Entry& entry) const;
  bool IsNews(const pb::Entry& entry) const;

  // With `verify`, nothing that home holds of these files is taken on trust.
  absl::Status SendGrowth(const Inventory& here, bool verify);
  absl::Status SendGrowthOf(const pb::Entry& entry, bool verify, Sender& sender);
  // The entries of the newest whole checkpoint, if it is news and has come to rest.
  absl::StatusOr<Inventory> FindNewCheckpoint();
  // Sends `batch`, and the removal of what is no longer `here`, to take effect together.
  absl::Status Commit(const Inventory& batch, const Inventory& here, const char* doing,
                      pb::Delivery last);
  absl::Status Ship(pb::Parcel& parcel);

  const Mirror& mirror_;
  HomeClient& home_;
  const std::string worker_;
  const OnProgress on_progress_;

  // What was fetched, and has not been sent since. Another node may have a newer one at home.
  Inventory untouched_;
  // What was fetched or sent. Nothing else is ever removed at home.
  Inventory ours_;
  // What home holds, while a delivery is open.
  std::optional<Inventory> held_;
  StagedSizes staged_;
  int64_t pause_ms_ = kPauseMs;
};

}  // namespace seedbed
