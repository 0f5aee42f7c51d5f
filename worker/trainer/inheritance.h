// The variables that a task starts from, before any of seedbed's own or of --env.
#pragma once

#include "common/os/environment.h"
#include "common/run/lifetime.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// The submitter's. On a standing worker, whose own are `workers`, those of its host stand in for
// those of the submitter's host; and in a Slurm job, what the job has set is kept too. A guest has
// only its own, and those of common/run/variables.h.
Environment InheritedEnvironment(const pb::Launch& launch, Lifetime lifetime,
                                 const Environment& workers = CurrentEnvironment());

}  // namespace seedbed
