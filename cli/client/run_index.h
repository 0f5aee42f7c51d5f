// The runs that this user has submitted: a link for each in SEEDBED_HOME/runs, named by its id.
// It is only a way to find directories, and may be deleted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace seedbed {

struct IndexedRun {
  std::string id;
  std::string dir;
  int64_t submitted_at_ns = 0;
};

absl::Status AddToIndex(const std::string& id, const std::string& dir);
void RemoveFromIndex(const std::string& id);

// The newest runs whose id starts with `prefix` and whose directory is still theirs.
std::vector<IndexedRun> SearchIndex(const std::string& prefix, size_t most);

}  // namespace seedbed
