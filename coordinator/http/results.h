#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "coordinator/http/message.h"
#include "coordinator/http/source.h"

namespace seedbed::http {

// The routes that read seeds' metrics, and what they remember of the runs last asked about.
// Thread-safe, but each route must be called for one run by one thread at a time.
class Results {
 public:
  // Curves so far, of every seed that has started.
  absl::StatusOr<Json> Series(const RunSnapshot& run, const Target& target);
  // What `seedbed report --format json` prints.
  absl::StatusOr<Json> Report(const RunSnapshot& run, const Target& target);

 private:
  struct Memory;
  std::shared_ptr<Memory> Recall(const pb::Run& header);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Memory>> runs_;
};

}  // namespace seedbed::http
