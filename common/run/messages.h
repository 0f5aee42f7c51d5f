// What the scheduler and the worker must read alike in their messages.
#pragma once

#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Whether the attempt has ended, or was refused.
inline bool IsFinal(const v1::AttemptReport& report) {
  return report.phase() == v1::AttemptReport::PHASE_ENDED ||
         report.phase() == v1::AttemptReport::PHASE_REFUSED;
}

// A stop counts only if it is more urgent than those before it.
inline bool IsMoreUrgent(v1::Stop::Mode mode, v1::Stop::Mode than) {
  return mode != than && (mode == v1::Stop::MODE_KILL || than == v1::Stop::MODE_FINISH);
}

// A report made up for a keeper that is gone lacks the pid, the port and the like. This takes them
// from the keeper's `earlier` report.
inline void FillFromEarlier(const v1::AttemptReport& earlier, v1::AttemptReport* report) {
  if (report->attempt().pid() != 0 || earlier.attempt().pid() == 0) return;
  v1::Attempt merged = earlier.attempt();
  merged.MergeFrom(report->attempt());
  *merged.mutable_gpus() = earlier.attempt().gpus();
  *report->mutable_attempt() = std::move(merged);
}

}  // namespace seedbed
