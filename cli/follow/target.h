// The RUN and TASK on a command line.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "cli/client/run_handle.h"
#include "cli/flags/pool_flags.h"
#include "cli/follow/follower.h"

namespace seedbed::follow {

struct Target {
  std::unique_ptr<RunHandle> handle;
  // As it was when opened.
  pb::Run record;
  // Position in `record.tasks` of the task that was named, or -1.
  int task = -1;
};

enum class Operands : bool { kRun, kRunAndOptionalTask };

// The position of TASK, which is `train_3`, `VARIANT/train_3`, `metrics`, or a seed's number.
absl::StatusOr<int> FindTask(const pb::Run& run, absl::string_view word);

// If a TASK is named, the record has its tasks whatever `detail` says.
absl::StatusOr<Target> OpenTarget(const ClientOptions& client, const Args& args, Operands operands,
                                  RunHandle::Detail detail = RunHandle::Detail::kTasks);

// The run that the one operand names.
absl::StatusOr<std::unique_ptr<RunHandle>> OpenOperand(const ClientOptions& client,
                                                       const Args& args);
// Prints its record as JSON, without holding a long one whole.
absl::Status PrintRecord(RunHandle& run);

// What `attach`, `wait` and `status RUN --watch` share. They differ only in how much they show.
FlagTable AttachFlags(QueryOptions* options);
absl::StatusOr<int> Attach(Display display, const QueryOptions& options, const Args& args);

}  // namespace seedbed::follow
