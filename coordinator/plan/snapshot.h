// A copy of the user's code, so that a seed which starts tomorrow runs what was submitted today.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace seedbed::plan {

// The list of what a snapshot holds. Files that git does not ignore are copied. What it ignores,
// earlier runs and what cannot be read become links to the originals, and `data` a link to
// `data_src`. `.git`, Python's caches, SEEDBED_HOME and the run's own directory are left out.
class Snapshot {
 public:
  struct Entry {
    enum class Kind : uint8_t { kFile, kFolder, kLink };

    std::string name;
    Kind kind = Kind::kFolder;
    // The bytes to copy; for a folder, those of all that is in it.
    int64_t bytes = 0;
    std::string link_target;
    std::vector<Entry> children;
  };

  // Only reads. Paths are absolute. Too many files are an error.
  static absl::StatusOr<Snapshot> Survey(const std::string& source, const std::string& data_src,
                                         const std::string& run_dir,
                                         std::vector<std::string>* warnings);

  // An error, naming the largest paths, if there is too much to copy.
  absl::Status CheckSize() const;

  // Makes the folder `destination`. Files keep their modes and times. The caller removes what a
  // failure leaves.
  absl::Status CopyTo(const std::string& destination) const;

  // The entry of an absolute path; null unless it is copied.
  const Entry* FindCopied(const std::string& path) const;

  // Files, relative to the source, that differ from those of the earlier snapshot in `copy`. A file
  // that it lacks counts only if it is code or config, and so not somebody's output.
  std::vector<std::string> ChangesSince(const std::string& copy) const;

 private:
  std::string source_;
  Entry root_;
};

}  // namespace seedbed::plan
