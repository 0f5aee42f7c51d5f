// Starting the process of host_process.h.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/client/host_process.h"
#include "common/os/fd.h"
#include "common/rundir/claim_note.h"

namespace seedbed {

struct EmbeddedServer {
  std::shared_ptr<Client> client;
  // If this is closed before a byte has been sent on it, as when its holder is killed, the host
  // stops the run.
  Fd parent_pipe;
};

// Forks the host, so no thread may exist yet, and returns once the run can be submitted to it. The
// host and its keepers hold `claim`, the run directory's lock, for as long as they live. The host
// keeps renewing `note` in it.
absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const pb::RunSpec& spec, EmbeddedWorkers workers,
                                                   Fd claim, ClaimNote note);

}  // namespace seedbed
