// What a seed gets, and whether the machines can give it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/plan/request.h"

namespace seedbed::plan {

// The machines that a run may go to, as they are at submission.
struct Hardware {
  std::vector<pb::Machine> machines;
  // The run has only this machine, and no worker will join.
  bool embedded = true;
  // Slurm supplies workers, and seeds are sized by its jobs rather than by `machines`.
  std::optional<pb::SlurmRequest> slurm;
  // `machines` are those of these hosts that have answered.
  std::optional<pb::SshRequest> ssh;
};

// Has the spec ask for workers where `hardware` gets them, and nowhere else.
void AskForWorkers(const Hardware& hardware, pb::RunSpec* spec);

// Whether some of the machines may not see this one's files.
bool MayNeedShipping(const Hardware& hardware);

// False only if every variant asks for no GPU, so that nobody needs to look for one.
bool MayUseGpus(const Request& request);

// Sets the variant's resources. Defaults go by the machines that `spec` allows, and stay
// unsettled while there is none.
absl::Status FillInResources(const ResourceRequest& request, const pb::RunSpec& spec,
                             const Hardware& hardware, pb::Variant* variant);

// An error if an embedded run, or a Slurm job, could never start one of its seeds. Adds a notice
// where a cluster has no worker for them yet, and where `single_node` seeds must run in waves.
absl::Status CheckFit(const pb::RunSpec& spec, const Hardware& hardware,
                      std::vector<std::string>* notices);

// An error if the run has workers, and none of them could hold a seed of `variant`.
absl::Status CheckSomeWorkerFits(const pb::Variant& variant, const pb::Placement& placement,
                                 const Hardware& hardware);

// Adds the warnings of the machines that the run may use, and says what their cards cannot do of
// what is asked. The warnings go into the spec too.
void ReviewHardware(const Hardware& hardware, pb::RunSpec* spec, std::vector<std::string>* warnings,
                    std::vector<std::string>* notices);

}  // namespace seedbed::plan
