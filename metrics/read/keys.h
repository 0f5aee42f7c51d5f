#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// Guesses from a metric's name, for when the user has named none. They order
// and label what is shown, and never change a value.
namespace seedbed::metrics {

// Whether the key counts, times or configures training rather than measuring
// its result: `epoch`, `lr`, `eval_runtime`, `seed`.
bool IsBookkeeping(absl::string_view key);

// Whether the key names a loss, an error or a duration.
bool LowerIsBetter(absl::string_view key);

// Puts first what a researcher most likely wants to see: held-out scores, then
// other scores, losses, the rest, and bookkeeping last.
void SortByInterest(std::vector<std::string>& keys);

}  // namespace seedbed::metrics
