#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/run/roster.h"

namespace seedbed::metrics {

// What a run with a stopping rule has spent, over all its variants: "12 of at most 60 seeds, which
// saved 80% of the compute". Nothing is saved until it has concluded.
inline std::string DescribeSeedsUsed(const pb::Run& header) {
  const int64_t used = int64_t{header.counts().succeeded()} + header.counts().failed();
  const int64_t allowed = int64_t{header.stopping_rule().max_seeds()} * header.variants_size();
  const bool concluded =
      header.state() == pb::STATE_SUCCEEDED ||
      std::ranges::count(header.verdicts(), "undecided", &pb::Verdict::result) == 0;
  std::string text = absl::StrCat(used, " of at most ", allowed, " seeds");
  if (concluded && used < allowed) {
    absl::StrAppend(&text, ", which saved ", 100 * (allowed - used) / allowed, "% of the compute");
  }
  return text;
}

}  // namespace seedbed::metrics
