// A worker: it dials its coordinator, and runs what it is given under keepers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/dialler.h"
#include "common/run/lifetime.h"
#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"
#include "seedbed/v1/workers.pb.h"
#include "worker/keeper/fork_server.h"

namespace seedbed {

struct WorkerOptions {
  Lifetime lifetime() const {
    return state_dir.empty() ? Lifetime::kEmbedded : Lifetime::kStanding;
  }

  // Called before each dial. After an error the worker waits, and asks again.
  std::function<absl::StatusOr<Access>()> access;
  // If set, it is used in place of dialling that address.
  decltype(Dialler::dial) dial;
  // From DetectMachine.
  pb::Machine machine;
  // Where a standing worker records its attempts for its successor; no other host may use it.
  // Empty for an embedded worker.
  std::string state_dir;
  // For a standing worker that does not see run directories: the folder in which code is cached,
  // and one of its own for its seeds' files.
  std::string workspace;
  std::string runs_dir;
  // Completes "USER's ..." for another pool that waits for our GPUs: "run k3x9w2ab".
  std::string description;
  // Leave after this long with no task; 0 for never.
  int64_t idle_timeout_ms = 0;
  // Detach after this long with neither a coordinator nor a trainer; 0 for never.
  int64_t unheard_timeout_ms = 0;
  // Called with what Run will return, before it tidies up, which may hang on a file.
  std::function<void(const absl::Status&)> on_done;
};

// Any thread may call Leave and Detach, at any time.
class Worker {
 public:
  // Starts threads. Adopts what a predecessor recorded in the state directory, and fails if one is
  // still running there.
  static absl::StatusOr<std::unique_ptr<Worker>> Create(ForkServer fork_server,
                                                        WorkerOptions options);
  virtual ~Worker() = default;

  // Works until it has left, which it also does unasked when idle for too long or when its Slurm
  // job is about to end. By then the fork server has exited. An error means that the coordinator
  // refused it for good, and is like Detach. Call it once.
  virtual absl::Status Run() = 0;

  // After Run: whether a successor would find nothing to do.
  virtual bool IsSettled() = 0;

  // Takes no more tasks, stops those that it has, and hands them back as lost.
  virtual void Leave(const std::string& reason, pb::Stop::Mode mode = pb::Stop::MODE_GRACEFUL) = 0;
  // As Leave, when Slurm is ending the job, and so is sending the tasks a SIGTERM of its own.
  virtual void LeaveWithJob(const std::string& reason) = 0;

  // Makes Run return at once. A cluster worker's tasks run on for its successor.
  virtual void Detach() = 0;
};

}  // namespace seedbed
