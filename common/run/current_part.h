#pragma once

#include <string>

#include "absl/status/status.h"
#include "common/run/messages.h"
#include "common/run/roster.h"
#include "seedbed/v1/state.pb.h"

namespace seedbed {

// The part of `task` that `key` names, if that is of its latest attempt and has not ended.
inline const pb::Part* FindLivePart(const pb::RunSpec& spec, const pb::TaskRow* task,
                                    const pb::AttemptKey& key) {
  if (task == nullptr || key.generation() != spec.generation() ||
      key.placement() != task->placements() || key.node_rank() < 0 ||
      key.node_rank() >= task->parts_size()) {
    return nullptr;
  }
  const pb::Part& part = task->parts(key.node_rank());
  return IsFinal(part.report()) ? nullptr : &part;
}

// The rule that fences a worker with a workspace: only its task's current attempt may touch the run
// directory, and only from the worker `instance` that it was given to. kAborted for any other.
// `task` is its row as it was last committed, if it has one. That may lag behind what the worker
// has been told, which gives kUnavailable.
inline absl::Status CheckIsCurrentPart(const pb::RunSpec& spec, const pb::TaskRow* task,
                                       const pb::AttemptKey& key, const std::string& instance) {
  const int placements = task == nullptr ? 0 : task->placements();
  if (std::pair(key.generation(), key.placement()) > std::pair(spec.generation(), placements)) {
    return absl::UnavailableError("the coordinator does not know the attempt");
  }
  const pb::Part* part = FindLivePart(spec, task, key);
  if (part != nullptr && part->workspace() && part->instance() == instance) return absl::OkStatus();
  return absl::AbortedError("the coordinator had given it up");
}

}  // namespace seedbed
