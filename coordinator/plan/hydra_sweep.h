// A sweep that is written inside a Hydra config.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/compose.h"

namespace seedbed::plan {

// "a.b" for "++a.b=1".
std::string OverrideKey(absl::string_view text);

// Puts the sweep's parameters before `overrides`, which win over them as in Hydra, and makes each
// seed a single job. A sweep over `seed_key` is left to --seeds, and a search plugin's is refused.
absl::Status AdoptSweep(const compose::ConfiguredSweep& sweep, const std::string& seed_key,
                        std::vector<std::string>* overrides, std::set<std::string>* warnings);

}  // namespace seedbed::plan
