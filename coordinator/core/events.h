// All that goes into the scheduler, and all that comes out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/environment.h"
#include "common/run/sources.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_view.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed::core {

struct Submitted {
  std::shared_ptr<const Plan> plan;
  Environment environment;
  // See SubmitRequest.previous.
  std::vector<pb::Task> previous;
  // See SubmitRequest.nonce.
  std::string nonce;
  // See SubmitRequest.standings.
  std::vector<pb::Verdict> standings;
};

// `request.run` is a whole id.
struct CancelRequested {
  pb::CancelRequest request;
  // See Run.lacks_scores.
  bool lacks_scores = false;
};

// `request.run` is a whole id. kAborted if the run is stopping or has ended, or if its spec has
// changed since `request.spec` was read.
struct Amended {
  pb::AmendRequest request;
};

// The files of that entry of RunRow.uncleared have been moved aside.
struct Cleared {
  std::string run_id;
  int generation = 0;
  int task = 0;
  int attempts = 0;
};

// What became of a run that a follow-up waits for. An error cancels the follow-up, with that
// reason.
struct SourceSeen {
  std::string run_id;
  // Of the spec that the look went by. A repeated or stale look is told by these.
  int generation = 0;
  int revision = 0;
  absl::StatusOr<SourceNews> news;
};

// Answers a run that has a stopping rule and no seed left to run.
struct Decided {
  std::string run_id;
  int generation = 0;
  // How many batches the decision has seen. A repeated or stale decision is told by this.
  int batches = 0;
  // Absent to finish.
  std::optional<pb::Batch> next;
  std::vector<pb::Verdict> verdicts;
};

// An ended run's final record is written.
struct Finalized {
  std::string run_id;
  int generation = 0;
};

// The run's record cannot be written; with no `trouble`, it can again. The trouble is shown as
// Run.waiting_for, so it should read well after "waiting for". It outlasts Finalized.
struct RecordTroubled {
  std::string run_id;
  int generation = 0;
  std::string trouble;
};

// A stream opens with Hello, carries the worker's other messages, and closes.
struct WorkerJoined {
  pb::Hello hello;
};
struct WorkerSaid {
  std::string worker;
  pb::WorkerMessage message;
};
struct WorkerDisconnected {
  std::string worker;
};

struct WorkerManaged {
  pb::ManageWorkerRequest request;
};

// Answers a LeaseCheck. The exit record is read after the lease, so that no end falls between them.
struct LeaseChecked {
  pb::AttemptKey key;
  std::string content;
  bool revoked = false;
  std::optional<pb::AttemptReport> exit_record;
  // Why the run directory could not be seen. The check then proves nothing.
  std::string trouble;
};

// The batch system says that this job is over. Counts only for workers that are not connected.
struct AllocationEnded {
  std::string allocation;
};
// Shown after the reason why that run's seeds wait.
struct AllocationNoted {
  std::string run_id;
  std::string note;
};

// The one run that the guests were started for has ended. It holds for those that join later too.
struct GuestsDismissed {};

using Event =
    std::variant<Submitted, CancelRequested, Amended, Cleared, SourceSeen, Decided, Finalized,
                 RecordTroubled, WorkerJoined, WorkerSaid, WorkerDisconnected, WorkerManaged,
                 LeaseChecked, AllocationEnded, AllocationNoted, GuestsDismissed>;

struct RunChange {
  std::shared_ptr<const Plan> plan;
  // The run replaces all that was known under its id.
  bool is_new = false;
  // Its plan is a new one, in which each task has kept its id.
  bool grew = false;
  // Given with `is_new` or `grew`.
  Environment environment;
  pb::RunRow row;
  // A task's rows are in the order of their `earlier_attempts`.
  std::vector<pb::TaskRow> tasks;
  // About how many tasks and retries the run has, and so how long its record is.
  int64_t record_size = 0;
};

// What has changed in the scheduler's state. A whole state is given as the changes from an empty
// one.
struct Changes {
  bool empty() const {
    return runs.empty() && workers.empty() && dropped_runs.empty() && dropped_workers.empty();
  }

  // Drops are applied before the other changes.
  std::vector<std::string> dropped_runs;
  std::vector<std::string> dropped_workers;
  std::vector<RunChange> runs;
  std::vector<pb::WorkerRow> workers;
};

struct Message {
  std::string worker;
  pb::CoordinatorMessage body;
};

// Read this attempt's lease and exit record, after revoking the lease if so asked.
struct LeaseCheck {
  pb::AttemptKey key;
  std::string run_dir;
  bool revoke = false;
  // What only this part's trainer writes, so that a change in it is a sign of life. `dir` is empty
  // where the attempt spans workers, which share that folder.
  TaskFiles files;
};

// `changes` must be durable before any of the rest is acted on. A message may be lost if its
// stream then closes, and a lease check may go unanswered.
struct Effects {
  Changes changes;
  std::vector<Message> messages;
  std::vector<LeaseCheck> lease_checks;
};

}  // namespace seedbed::core
