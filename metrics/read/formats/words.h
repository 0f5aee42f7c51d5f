#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>

#include "absl/strings/string_view.h"

// Words and numbers that mean something in several formats. Letter case never matters.
namespace seedbed::metrics {

bool IsAnyWord(absl::string_view word, std::initializer_list<absl::string_view> choices);

// `train`, `val`, `test` and the like.
bool IsSplitName(absl::string_view word);

// Reads the whole of `text` as a decimal number, exactly. It may have a sign,
// or be nan, inf or infinity in any case. What is too large reads as infinite.
std::optional<double> ParseNumber(absl::string_view text);

// Takes from `text` what Python prints before a number that a library wraps: `tensor(`,
// `np.float32(`. Returns whether there was any.
bool SkipNumberWrapper(absl::string_view& text);

// As ParseNumber, also for a number that is wrapped, or alone in a list: `tensor([0.5])`, `[400.]`.
std::optional<double> ParseWrappedNumber(absl::string_view text);

// Whether a file that starts so is UTF-16: it has the mark, or every other byte is zero.
bool LooksLikeUtf16(absl::string_view head);

// The most numbers that a list within a record may have. Longer ones are data, not metrics.
inline constexpr size_t kMaxListLength = 100;

}  // namespace seedbed::metrics
