// The embedded host: a background process that holds a coordinator and a worker for one run,
// joined over a private Unix socket, and that ends with the run. For a run that gets its workers
// from Slurm it holds no worker, and also listens on the network. For one under --ssh it keeps
// state, so that a successor can take back the seeds that outlive it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "common/os/fd.h"
#include "common/rpc/access.h"
#include "common/rundir/claim_note.h"
#include "coordinator/drivers/ssh/session.h"
#include "coordinator/rpc/credentials.h"

namespace seedbed {

struct SshWorkers {
  // Its own worker runs the monitors, if nothing else.
  pb::Machine machine;
  std::vector<ssh::Session> sessions;
  // The run is not going to be submitted, but is in the state that a predecessor left. If it is
  // not, the host fails, and removes that state.
  bool takes_back = false;
};

// The host's own worker; or, with Slurm, the name by which jobs reach the host.
using EmbeddedWorkers = std::variant<pb::Machine, std::string, SshWorkers>;

// What the host sends on its `parent_pipe` once the run can be submitted. Anything else is why it
// could not start.
inline constexpr char kHostIsReady = '\n';

// The whole life of a host, in a process that has just been forked for it and that must then exit.
// False if it could not start.
bool RunHostProcess(const pb::RunSpec& spec, const Access& access, const Credentials& credentials,
                    EmbeddedWorkers workers, Fd parent_pipe, Fd claim, ClaimNote note);

}  // namespace seedbed
