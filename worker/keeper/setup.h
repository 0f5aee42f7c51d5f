// Which of a worker's keepers runs --setup: one, once for each generation of a run.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/rundir/part_files.h"

namespace seedbed {

class SetupTurn {
 public:
  // `part` must outlive this. `attempt` is the attempt's number.
  SetupTurn(const PartFiles& part, int attempt) : part_(part), attempt_(attempt) {}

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

 private:
  const PartFiles& part_;
  const int attempt_;
  Fd claim_;
};

}  // namespace seedbed
