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

// For torchrun and plain torch.distributed. A rank is set only where the seed is one process on
// each of several nodes, since libraries take it as the sign that all ranks have been started.
void SetTorchVariables(const pb::Launch& launch, int port, Environment* environment);

// For a seed that shares its card: JAX and TensorFlow take most of it at once unless told not to.
// What is set already stays.
void LimitGpuAppetite(Environment* environment);

// `accelerate launch` reads no such variables, so it gets the flags that it lacks.
void AddAccelerateFlags(const pb::Launch& launch, int port, std::vector<std::string>* args);

// The `deepspeed` launcher ignores MASTER_PORT, so it gets the port as a flag. Given flags that
// choose cards it ignores CUDA_VISIBLE_DEVICES too: a --num_gpus that is the seed's own number
// goes, and any other is an error.
absl::Status PrepareDeepspeed(const pb::Launch& launch, int port, std::vector<std::string>* args);

// lerobot refuses an output folder that exists, unless it resumes; and it looks its checkpoint up
// only without --policy.path. So a leftover folder within `task_dir` is renamed, or that flag goes.
absl::Status PrepareLerobot(const pb::Launch& launch, const std::string& task_dir,
                            const std::string& start_dir, std::vector<std::string>* args);

}  // namespace seedbed
