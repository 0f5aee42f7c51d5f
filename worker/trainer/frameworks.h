// What particular training programs need, so that their users need no wrapper script.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/os/environment.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// `{master_addr}`.
std::string MasterAddress(const pb::Launch& launch);

// For torchrun and plain torch.distributed. Ranks are set only across several nodes, since
// libraries take them as the sign of a distributed job.
void SetTorchVariables(const pb::Launch& launch, int port, Environment* environment);

// `accelerate launch` reads no such variables, so it gets the flags that it lacks.
void AddAccelerateFlags(const pb::Launch& launch, int port, std::vector<std::string>* args);

// lerobot refuses an output folder that exists, unless it resumes; and it looks its checkpoint up
// only without --policy.path. So a leftover folder within `task_dir` is renamed, or that flag goes.
absl::Status PrepareLerobot(const pb::Launch& launch, const std::string& task_dir,
                            std::vector<std::string>* args);

}  // namespace seedbed
