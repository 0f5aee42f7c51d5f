#include "metrics/read/formats/words.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace seedbed::metrics {

bool IsAnyWord(absl::string_view word, std::initializer_list<absl::string_view> choices) {
  return std::ranges::any_of(
      choices, [&](absl::string_view choice) { return absl::EqualsIgnoreCase(word, choice); });
}

bool IsSplitName(absl::string_view word) {
  return IsAnyWord(word, {"train", "training", "val", "valid", "validation", "eval", "test"});
}

bool GivesScope(absl::string_view field, absl::string_view text) {
  if (IsAnyWord(field, {"split", "phase", "stage", "mode", "subset", "set"}))
    return IsSplitName(text);
  return IsAnyWord(field, {"metric"}) && !text.empty() && text.size() <= 100;
}

}  // namespace seedbed::metrics
