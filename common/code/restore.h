// The two ways to get back the code that an attempt ran. Neither brings back what seeds wrote, nor
// leads to where they did: a folder of outputs is left empty.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/code/archive.h"

namespace seedbed {

// Copies the run's snapshot, with files of its own.
absl::Status RestoreFromSnapshot(const std::string& run_dir, const pb::Snapshot& snapshot,
                                 const std::string& destination);

struct RestoreRequest {
  pb::Code code;
  // A folder of the project. The commit comes from its repository.
  std::string source;
  std::string destination;
  // An untracked file that was written between these is taken for a seed's.
  int64_t ran_from_ms = 0;
  int64_t ran_until_ms = 0;
};

struct RestoredCode {
  // What stands for `source` in the destination.
  std::string working_dir;
  // Paths that are as they are now, and not as they were recorded: a submodule that has moved on.
  std::vector<std::string> unrestored;
};

// Makes the whole project from the commit and the patch. What is not code is as it is now: files
// are copied, and folders linked to.
absl::StatusOr<RestoredCode> RestoreFromArchive(const CodeArchive& archive,
                                                const RestoreRequest& request);

}  // namespace seedbed
