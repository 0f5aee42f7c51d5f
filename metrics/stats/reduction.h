// From a seed's curve to its score. Reports, exports and stopping rules all take it from here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "metrics/read/series.h"

namespace seedbed::metrics {

struct Reduction {
  enum class Kind : uint8_t { kLast, kMax, kMin, kMeanLast, kAtMax, kAtMin, kAtStep, kArea };

  // Accepts `last`, `max`, `min`, `mean-last:N`, `at-max:KEY`, `at-min:KEY`, `at:STEP` and `auc`.
  static absl::StatusOr<Reduction> Parse(absl::string_view text);
  std::string Name() const;
  // "highest value".
  std::string InWords() const;

  // What must be read to score `keys`. Both are empty for all keys.
  std::vector<std::string> KeysToRead(std::vector<std::string> keys) const;

  // Whether the score of `key` is the best of its own noisy values.
  bool PicksBestOf(absl::string_view key) const;

  Kind kind = Kind::kLast;
  int64_t number = 1;    // The N of mean-last, or the STEP of at.
  std::string selector;  // The KEY of at-max and at-min.
};

// The score of `series`, with the step that training had reached for it. `seed` has all of the
// seed's series, of which only the selector is needed.
//
// `max` and `min` pass over NaN; the others give NaN where they meet it, rather than an older
// value. There is no score if `series` starts after STEP, or has no value at the selector's step.
std::optional<Point> Reduce(const Series& series, const Reduction& reduction = {},
                            const SeriesMap& seed = {});

}  // namespace seedbed::metrics
