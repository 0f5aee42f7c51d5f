#include "metrics/read/key_globs.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "metrics/read/keys.h"

namespace seedbed::metrics {

bool MayBeGlob(absl::string_view key) {
  return key.find_first_of("*?[") != absl::string_view::npos;
}

std::vector<std::string> ExpandGlobs(const std::vector<std::string>& keys,
                                     const std::set<std::string>& found) {
  std::vector<std::string> expanded;
  std::set<std::string> taken;
  for (const std::string& key : keys) {
    std::vector<std::string> matches;
    if (MayBeGlob(key) && !found.contains(key)) {
      std::ranges::copy_if(found, std::back_inserter(matches), [&](const std::string& name) {
        return fnmatch(key.c_str(), name.c_str(), 0) == 0;
      });
      SortByInterest(matches);
    }
    if (matches.empty()) matches.push_back(key);
    for (std::string& match : matches) {
      if (taken.insert(match).second) expanded.push_back(std::move(match));
    }
  }
  return expanded;
}

std::vector<std::string> KeysToFollow(std::vector<std::string> keys) {
  const auto has_wildcard = [](const std::string& key) {
    return key.find_first_of("*?") != std::string::npos;
  };
  if (std::ranges::any_of(keys, has_wildcard)) keys.clear();
  return keys;
}

}  // namespace seedbed::metrics
