#include "coordinator/plan/hydra_sweep.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/placeholders.h"

namespace seedbed::plan {

std::string OverrideKey(absl::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("+~"), text.size()));
  return std::string(text.substr(0, text.find('=')));
}

absl::Status AdoptSweep(const compose::ConfiguredSweep& sweep, const std::string& seed_key,
                        std::vector<std::string>* overrides, std::set<std::string>* warnings) {
  const auto is_given = [&](const std::string& key) {
    return std::ranges::count(*overrides, key, OverrideKey) > 0;
  };
  std::vector<std::string> keys(sweep.overrides.size());
  std::ranges::transform(sweep.overrides, keys.begin(), OverrideKey);
  if (!sweep.multirun) {
    if (keys.empty() || is_given("hydra.mode")) return absl::OkStatus();
    warnings->insert(absl::StrCat("hydra.sweeper.params has ", ListSome(keys),
                                  ", which are swept only with hydra.mode=MULTIRUN"));
    return absl::OkStatus();
  }
  if (!sweep.plugin.empty()) {
    return Invalid("the config has ", sweep.plugin, " search ",
                   keys.empty() ? "its parameters" : "over " + ListSome(keys),
                   ", which seedbed cannot do; add hydra.mode=RUN, and list the values to compare "
                   "as overrides, such as lr=0.1,0.01");
  }
  std::vector<std::string> adopted;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == seed_key) {
      warnings->insert(absl::StrCat("hydra.sweeper.params has ", sweep.overrides[i],
                                    ", which has no effect; seeds are given by --seeds"));
    } else if (!is_given(keys[i])) {
      adopted.push_back(EscapePlaceholders(sweep.overrides[i]));
    }
  }
  std::erase_if(*overrides, [](const auto& text) { return OverrideKey(text) == "hydra.mode"; });
  overrides->insert(overrides->begin(), adopted.begin(), adopted.end());
  overrides->emplace_back("hydra.mode=RUN");
  return absl::OkStatus();
}

}  // namespace seedbed::plan
