// Living within `ulimit`. gRPC hangs or aborts when it is refused a thread, a descriptor or memory,
// so they are tried for first.
#pragma once

#include "absl/status/status.h"

namespace seedbed {

// Under `ulimit -v`, makes threads take less address space. Call it before there is any.
void EconomizeAddressSpace();

// From now on, when memory or threads run out, the process says which limit to raise and exits with
// `status`, where it would abort.
void ExitWhenLimitsAreHit(int status);

// Raises the soft limit on descriptors to the hard one.
void RaiseDescriptorLimit();
// Undoes that for a trainer, which may use select(). Safe after vfork.
void RestoreDescriptorLimit();

// Who is about to start gRPC.
enum class Footprint {
  kClient,
  kDaemon,
  // A client, the host that it forks, and the first seed.
  kEmbeddedRun,
};
// Tries whether that much is left. An error names the limit to raise. Leaves no thread behind.
absl::Status CheckHeadroom(Footprint footprint);

}  // namespace seedbed
