#pragma once

#include <string>

#include "common/run/slurm/job_shape.h"

namespace seedbed::slurm {

// The label whose value is the run that a worker's job was submitted for.
inline constexpr char kRunLabel[] = "slurm-run";

// The batch script that runs `program`, which is seedbed, as a worker on each of a job's nodes.
// Workers find their coordinator at `access_path`, and keep their state beside it, since a node may
// be unable to write the home.
std::string JobScript(const pb::RunSpec& spec, const JobShape& shape, const std::string& program,
                      const std::string& access_path);

}  // namespace seedbed::slurm
