// The files that one transfer may touch, and what is there now.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rundir/layout.h"
#include "seedbed/v1/home.pb.h"

struct stat;

namespace seedbed {

// docs/ssh.md states these limits.
inline constexpr int64_t kMostFileBytes = int64_t{1} << 40;
inline constexpr size_t kMostEntries = 1'000'000;

// By path, so that a folder comes before what it holds.
using Inventory = std::map<std::string, pb::Entry>;

// Whether the two would need no transfer to be alike.
bool IsSameEntry(const pb::Entry& a, const pb::Entry& b);
// Of a regular file or a folder.
pb::Entry EntryOf(std::string path, const struct stat& info);

struct Territory {
  // A task's folder, with the logs and the config of one of its nodes.
  static Territory OfPart(const TaskPlace& task, int node_rank);

  // kInvalidArgument unless `entry` lies inside, and leads nowhere else. It looks at no file.
  absl::Status Admit(const pb::Entry& entry) const;

  // Follows no link. One that leads out of `folder` is only added to `left_out`, as are pipes,
  // sockets and devices. May hang.
  absl::StatusOr<Inventory> Survey(std::vector<std::string>* left_out = nullptr) const;

  // Absolute. All other paths are from here.
  std::string root;
  // With all that it holds. Empty for the whole of `root`.
  std::string folder;
  // Regular files elsewhere.
  std::vector<std::string> files;
};

// Whether the relative `path` is `folder` or lies in it.
bool LiesIn(absl::string_view path, absl::string_view folder);

}  // namespace seedbed
