// When each of a seed's files goes home. docs/ssh.md states these rules.
#pragma once

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "common/base/clock.h"
#include "common/transfer/territory.h"

namespace seedbed {

// In these three, `path` is from the task's folder.

// Whether --leave names it, or a folder above it.
bool StaysBehind(const pb::Launch& launch, const std::string& path);
// Whether a file is named like a log or metrics, which go as they grow. Any other may hold the
// trainer's state, of which home must not have one part ahead of another.
bool GoesAsItGrows(const pb::Launch& launch, const std::string& path);
// Whether it lies in a folder that is named like a checkpoint.
bool LiesInCheckpoint(const std::string& path);

// Chooses the moments at which a running trainer's state goes home, so that home has what the
// trainer had between two saves. It has no clock or file.
class RestWatch {
 public:
  // All must have been unchanged for this long.
  static constexpr int64_t kRestMs = 1000;
  // A new checkpoint waits this long for other files, since some never rest.
  static constexpr int64_t kPatienceMs = 10'000;

  // `news` is what home lacks, at each of a series of looks. Returns the entries to send together.
  Inventory Pick(int64_t now_ms, const Inventory& news,
                 absl::FunctionRef<bool(const std::string& path)> is_of_checkpoint);
  // Whether a checkpoint now goes as soon as two looks find it the same.
  bool IsOverdue(int64_t now_ms) const { return checkpoint_since_ms_ <= now_ms - kPatienceMs; }

 private:
  Inventory last_news_;
  int64_t changed_at_ms_ = 0;
  int64_t checkpoint_since_ms_ = kNever;
};

}  // namespace seedbed
