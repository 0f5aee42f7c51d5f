// Finding an attempt's processes when no parent of theirs is left.
#pragma once

#include <cstdint>

#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// A number that all of the attempt's processes carry as their RLIMIT_LOCKS. Linux has ignored that
// limit since 2.4.25, and it survives a cleared environment, a new session and closed descriptors.
uint64_t BrandOf(const pb::AttemptKey& key);

// Returns once none of the attempt's processes is left.
void KillStrays(const pb::AttemptKey& key);

}  // namespace seedbed
