// A simulated lab: the real scheduler, worker logic and fence, with made-up time, links, keepers,
// file systems and people, under faults that all follow from one number.
#pragma once

#include <cstdint>
#include <string>

namespace seedbed::sim {

// Breaks one rule of the design, to show that the checks would notice.
enum class Sabotage {
  kNone,
  // The coordinator sends before it commits.
  kSendBeforeCommit,
  // A lease check does not look for the exit record.
  kIgnoreExitRecords,
  // A lease check takes a missing path for a lease that is revoked and silent.
  kTrustMissingPaths,
  // A submission with a known id and generation is taken for a repeat, whatever its directory.
  kTakeCopyForRepeat,
  // A keeper that can reach neither its worker nor its lease lets its trainer run.
  kNoFreezing,
  // A worker spawns before it records.
  kRecordLate,
  // A coordinator that starts again has forgotten which runs are paused.
  kForgetPauses,
  // An amendment that comes twice is applied twice.
  kRepeatAmendments,
  // An amendment is applied though the spec has changed since it was read.
  kIgnoreRevisions,
  // A redone seed's files are said to be aside, and are not.
  kLeaveOldFiles,
  // Home takes files from any attempt.
  kAdmitAnyAttempt,
  // An attempt in a workspace ends with its trainer.
  kEndBeforeDelivery,
};

// The first promise that was broken, or "" if all were kept.
std::string Simulate(uint64_t seed, Sabotage sabotage = Sabotage::kNone);

// Prints that history up to the broken promise, an event a line.
void PrintTrace(uint64_t seed, Sabotage sabotage = Sabotage::kNone);

}  // namespace seedbed::sim
