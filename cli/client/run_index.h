// The runs that this user has submitted: a link for each in SEEDBED_HOME/runs, named by its id.
// It is only a way to find directories, and may be deleted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace seedbed {

struct IndexedRun {
  std::string id;
  std::string dir;
  int64_t submitted_at_ns = 0;
};

absl::Status AddToIndex(const std::string& id, const std::string& dir);
void RemoveFromIndex(const std::string& id);

// Follows a directory that has been moved, keeping the run's place in the order.
void MoveInIndex(const std::string& id, const std::string& dir);

// Neither touches a run's directory, which may have gone or be another run's by now.
std::optional<IndexedRun> FindInIndex(const std::string& id);
// The newest runs whose id starts with `prefix`, of those that `exists` accepts.
std::vector<IndexedRun> SearchIndex(const std::string& prefix, size_t most,
                                    absl::FunctionRef<bool(const IndexedRun&)> exists);

}  // namespace seedbed
