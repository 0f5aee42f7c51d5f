// A pool at a glance.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/terminal/style.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed::follow {

// Runs under way, with why they wait, then the latest that ended; at most `limit` in all.
std::vector<std::string> RunTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

// At most `limit` workers, those in trouble first, with what is in use on each.
std::vector<std::string> WorkerTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

}  // namespace seedbed::follow
