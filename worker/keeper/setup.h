// Which of a worker's keepers runs --setup: one, once for each generation of a run.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/rundir/workspace.h"

namespace seedbed {

class SetupTurn {
 public:
  // `workspace` must outlive this. `attempt` is the attempt's number.
  SetupTurn(const Workspace& workspace, int attempt) : workspace_(workspace), attempt_(attempt) {}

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
  const Workspace& workspace_;
  const int attempt_;
  Fd claim_;
};

}  // namespace seedbed
