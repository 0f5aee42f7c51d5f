// Which of a worker's keepers runs --setup: one, once for each generation of a run.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/run/roster.h"
#include "seedbed/v1/keeper.pb.h"

namespace seedbed {

class SetupTurn {
 public:
  explicit SetupTurn(const pb::Assignment& assignment);

  enum class State {
    kDone,
    // Another keeper is running it. Ask again.
    kBusy,
    // The caller runs it, and nobody else does while this object lives.
    kOurs,
  };
  // An error is the command's recorded failure. A later attempt at a seed gets to try it again.
  absl::StatusOr<State> Take();
  void Record(const absl::Status& result) const;

  // Where its output goes.
  const std::string& log_path() const { return log_path_; }

 private:
  const int attempt_;
  std::string claim_name_;
  std::string result_path_;
  std::string log_path_;
  Fd claim_;
};

}  // namespace seedbed
