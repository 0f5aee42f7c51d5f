#include "common/base/parallel.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/str_cat.h"
#include "common/base/executor.h"

namespace seedbed {

void ParallelFor(size_t count, size_t threads, absl::FunctionRef<void(size_t)> job) {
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
