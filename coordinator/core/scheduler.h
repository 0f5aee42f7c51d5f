#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "coordinator/core/attempts.h"
#include "coordinator/core/events.h"
#include "coordinator/core/fleet.h"
#include "coordinator/core/lease_watch.h"
#include "coordinator/core/placer.h"
#include "coordinator/core/run.h"

namespace seedbed::core {

struct SchedulerOptions {
  // How long a worker and a lease may both be silent. 0 is for ever, with no leases.
  int64_t worker_timeout_ms = 0;
  // An ended run is dropped after this long, or once this many have ended after it.
  int64_t keep_runs_ms = int64_t{30} * 24 * 3'600'000;
  size_t keep_runs = 10'000;
};

// Decides which task runs where. It has no clock, thread, file or socket, so the same events
// always produce the same effects. Not thread-safe. `now_ms` must not go backwards.
class Scheduler {
 public:
  // `saved` is the whole state that was made durable. No worker is connected at first.
  Scheduler(int64_t now_ms, const SchedulerOptions& options, Changes saved);

  // A refused event changes nothing, and a repeated one nothing more.
  absl::Status Apply(int64_t now_ms, Event event);

  // Places what can be placed, and returns the effects of all since the last call.
  [[nodiscard]] Effects Flush(int64_t now_ms);

  // When to call Flush if no event comes first.
  int64_t next_wake_ms() const;

  // CHECKs that the runs, the workers' slots and the leases agree. It looks at every task, so it is
  // for tests and the simulation.
  void CheckInvariants() const;

 private:
  // Of a finalized run only this is kept, to tell a repeated submission from a new one.
  struct Past {
    int generation = 0;
    std::string dir;
    std::string nonce;
    int64_t ended_at_ms = 0;
  };

  absl::Status On(Submitted event);
  absl::Status On(const CancelRequested& event);
  absl::Status On(const Amended& event);
  absl::Status On(const Cleared& event);
  absl::Status On(const Decided& event);
  absl::Status On(const SourceSeen& event);
  absl::Status On(const Finalized& event);
  absl::Status On(const RecordTroubled& event);
  absl::Status On(const WorkerJoined& event);
  absl::Status On(const WorkerSaid& event);
  absl::Status On(const WorkerDisconnected& event);
  absl::Status On(const WorkerManaged& event);
  absl::Status On(const LeaseChecked& event);
  absl::Status On(const AllocationEnded& event);
  absl::Status On(const AllocationNoted& event);
  absl::Status On(const GuestsDismissed& event);

  // `held` is what the tasks of all runs held before a restart.
  void AddRun(RunChange state, const Worker::Holders& held = {});
  void AddPast(const pb::RunSpec& spec, const pb::RunRow& row);
  Run* FindRun(const std::string& id);
  // Of a run that is known to be live.
  Run& RunAt(const std::string& id);
  Attempts AttemptsOf(Run& run) { return {now_ms_, run, fleet_, leases_, effects_.messages}; }
  void OnReport(const std::string& worker, const pb::AttemptReport& report);
  // The live parts that hold slots of that worker.
  std::vector<std::pair<Run*, pb::AttemptKey>> PartsOn(const Worker& worker);
  void Dismiss(const Worker& worker);
  void GiveUp(const std::string& worker, LeaseWatch::Grounds grounds);

  void PlaceSeeds(Placer& placer);
  void SettleIfAble(Run& run);
  void UnpinIfStranded(Run& run);
  void ExplainWaits(const Placer& placer, Run& run);
  void DropOldRuns();

  const SchedulerOptions options_;
  int64_t now_ms_;
  Fleet fleet_;
  LeaseWatch leases_;
  // Runs that are not yet finalized, in the order of their turns within each priority.
  std::list<Run> runs_;
  std::map<std::string, std::list<Run>::iterator> runs_by_id_;
  std::map<std::string, Past> past_;
  std::set<std::pair<int64_t, std::string>> past_by_age_;
  bool more_to_place_ = false;
  bool guests_dismissed_ = false;
  // As the workers were last told.
  GpusByWorker wanted_gpus_;
  Effects effects_;
};

}  // namespace seedbed::core
