#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"

namespace seedbed::metrics {

// What a run with a stopping rule has spent, over all its variants: "12 of at most 60 seeds, which
// saved 80% of the compute". Nothing is saved until it has `concluded`.
inline std::string DescribeSeedsUsed(int64_t used, int64_t allowed, bool concluded) {
  std::string text = absl::StrCat(used, " of at most ", allowed, " seeds");
  if (concluded && used < allowed) {
    absl::StrAppend(&text, ", which saved ", 100 * (allowed - used) / allowed, "% of the compute");
  }
  return text;
}

}  // namespace seedbed::metrics
