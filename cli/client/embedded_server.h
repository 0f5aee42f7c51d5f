// The embedded host: a background process that holds a coordinator and a worker for one run,
// joined over a private Unix socket, and that ends with the run. For a run that gets its workers
// from Slurm it holds no worker, and also listens on the network. For one under --ssh it keeps
// state, so that a successor can take back the seeds that outlive it.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/os/fd.h"
#include "common/rundir/claim_note.h"
#include "coordinator/drivers/ssh/session.h"

namespace seedbed {

struct EmbeddedServer {
  std::shared_ptr<Client> client;
  // If this is closed before a byte has been sent on it, as when its holder is killed, the host
  // stops the run.
  Fd parent_pipe;
};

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

// Forks the host, so no thread may exist yet, and returns once the run can be submitted to it. The
// host and its keepers hold `claim`, the run directory's lock, for as long as they live. The host
// keeps renewing `note` in it.
absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const pb::RunSpec& spec, EmbeddedWorkers workers,
                                                   Fd claim, ClaimNote note);

}  // namespace seedbed
