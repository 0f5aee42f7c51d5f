#include "common/base/parallel.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "absl/strings/str_cat.h"
#include "common/base/executor.h"

namespace seedbed {
namespace {

// Jobs read files, and one that is refused a descriptor would leave its seed out of a report.
size_t MostThreadsForDescriptors() {
  constexpr rlim_t kHeldElsewhere = 20;
  constexpr rlim_t kHeldByJob = 2;
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return (std::max(limit.rlim_cur, kHeldElsewhere + kHeldByJob) - kHeldElsewhere) / kHeldByJob;
}

}  // namespace

void ParallelFor(size_t count, size_t threads, absl::FunctionRef<void(size_t)> job) {
  threads = std::min(threads, MostThreadsForDescriptors());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) job(index);
  };
  KeyedExecutor others({.threads = threads});
  for (size_t i = 1; i < std::min(threads, count); ++i) {
    if (!others.Post(absl::StrCat(i), work)) break;
  }
  work();
}

}  // namespace seedbed
