// `--key 'test/*'`.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// Whether `key` has `*`, `?` or `[`.
bool MayBeGlob(absl::string_view key);

// `keys`, with those of `found` that a glob matches in its place, the most interesting first. A key
// that is in `found`, or matches none, stays as it is. `*` also matches a slash. None is repeated.
std::vector<std::string> ExpandGlobs(const std::vector<std::string>& keys,
                                     const std::set<std::string>& found);

// The keys to keep while following a run, in which new ones may yet match: all, if one of `keys`
// has `*` or `?`. Brackets alone are more likely part of a name.
std::vector<std::string> KeysToFollow(std::vector<std::string> keys);

}  // namespace seedbed::metrics
