#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/run/messages.h"
#include "coordinator/core/fleet.h"
#include "coordinator/core/lease_watch.h"
#include "coordinator/core/placer.h"
#include "coordinator/core/run.h"

namespace seedbed::core {

// The life of one run's attempts, from placement to what their outcome means for task and run.
// Made for one step; it holds no state of its own.
class Attempts {
 public:
  Attempts(int64_t now_ms, Run& run, Fleet& fleet, LeaseWatch& leases, std::vector<Message>& outbox)
      : now_ms_(now_ms), run_(run), fleet_(fleet), leases_(leases), outbox_(outbox) {}

  // Starts a pending task at those destinations, by node rank.
  void Begin(int id, const std::vector<Destination>& destinations);
  // Takes up a running task after a restart. `need` is what it was placed with.
  void Restore(int id, const pb::Resources& need);

  // The part that `key` names, if that is current and has not ended.
  const pb::Part* FindLive(const pb::AttemptKey& key) const;
  // Of a part that is known to be live.
  const pb::Part& Live(const pb::AttemptKey& key) const;
  // `report` is of a live part.
  void OnReport(const pb::AttemptReport& report);
  // Follows a live part through its lease, since its worker cannot be heard.
  void WatchLease(const pb::AttemptKey& key);
  // Whether that part is not to be given up for its silence alone.
  bool IsSpared(const pb::AttemptKey& key) const;
  // `finding` is of a live part.
  void OnLeaseFinding(const LeaseWatch::Finding& finding);
  // Stops following a live part's lease, since its worker knows it again.
  void UnwatchLease(const pb::AttemptKey& key);
  // Tells a worker that has come back what it may have missed about a live part.
  void Repeat(const pb::AttemptKey& key);

  // Asks a running monitor for its last pass, once it has started.
  void FinishMonitor(int id);
  // A request less urgent than an earlier one does nothing.
  void CancelTask(int id, bool force, const std::string& reason);
  void CancelRun(bool force, const std::string& reason, bool lacks_scores = false);
  // Stops a running task with its grace, to be queued again at no cost.
  void Interrupt(int id, const std::string& reason);
  // Queues a seed that is not running to start afresh, once its old files are out of the way.
  void Redo(int id);

 private:
  void Hold(int id, const pb::Part& part, const pb::Resources& need);
  // Gives the task's latest attempt the warnings of that part and of its worker.
  void NotePart(int id, const pb::Part& part);
  void SendStart(int id, int node_rank);
  void SendStop(int id, int node_rank);
  void SetDoubt(const pb::AttemptKey& key, const pb::LeaseDoubt& doubt);
  void StopByLease(const pb::AttemptKey& key);
  void JudgeWorker(int id, const pb::Part& part, const pb::AttemptReport& report);
  void EndPart(int id, int node_rank, pb::AttemptReport report);
  void StopParts(int id, pb::Stop::Mode mode, const std::string& reason);
  void ConcludeIfEnded(int id);
  // What a task becomes after an attempt; counts the attempt against its allowances.
  pb::State NextState(int id, const pb::AttemptReport& decisive);

  const int64_t now_ms_;
  Run& run_;
  Fleet& fleet_;
  LeaseWatch& leases_;
  std::vector<Message>& outbox_;
};

// A report made up for a part whose worker will send none.
pb::AttemptReport EndedReport(const pb::AttemptKey& key, pb::Outcome outcome,
                              const std::string& reason);

}  // namespace seedbed::core
