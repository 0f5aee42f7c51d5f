#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace seedbed {

// What a progress bar says.
struct Progress {
  std::string label;
  int percent = 0;
  // Each as the bar has it, or empty: "120/400", "01:23".
  std::string count;
  std::string time_left;
};

// The last bar that tqdm drew in `output`: `Epoch 3:  30%|###    | 120/400 [00:35<01:23, 3.4it/s]`.
std::optional<Progress> LastProgress(absl::string_view output);

}  // namespace seedbed
