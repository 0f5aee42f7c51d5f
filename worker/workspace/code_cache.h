#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "common/run/roster.h"
#include "seedbed/v1/home.pb.h"

namespace seedbed {

// The files of code that a workspace has been sent, by their digests. Workers may share it, and it
// may be deleted at any time. Any call may hang.
class CodeCache {
 public:
  // docs/ssh.md states this bound.
  static constexpr int64_t kMostBytes = int64_t{5} << 30;

  explicit CodeCache(const std::string& workspace);

  // Writes a copy of `file` at `path`, if the cache has it.
  bool CopyOut(const pb::Entry& file, const std::string& path) const;
  // Keeps a copy of `path`, if that has the digest of `file`.
  void Keep(const pb::Entry& file, const std::string& path) const;

  // Drops the files that were used longest ago, until the rest takes at most `most_bytes`.
  void Trim(int64_t most_bytes = kMostBytes) const;

 private:
  const std::string dir_;
};

}  // namespace seedbed
