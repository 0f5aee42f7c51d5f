// Picking runs out of a list, in the same way wherever the list comes from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/status.h"
#include "common/base/unicode.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {

inline absl::Status NoSuchRun(const std::string& name) {
  return absl::NotFoundError(
      absl::StrCat("there is no run '", name, "'; 'seedbed status' lists them"));
}

inline absl::Status NoLongerThere(const std::string& id, const std::string& dir) {
  return absl::NotFoundError(absl::StrCat("run ", id, " is no longer in ", dir,
                                          "; if it was moved, name its new directory"));
}

inline constexpr char kLastRun[] = "last";

// The run that `name` means: an id, the start of exactly one, or kLastRun for the newest.
// `search(prefix, most)` returns a vector of at most `most` runs whose ids start with `prefix`, and
// for an empty prefix the newest first. `id_of` gives the id of one.
template <typename Search, typename IdOf = std::identity>
auto FindRun(const std::string& name, const Search& search, IdOf id_of = {})
    -> absl::StatusOr<typename decltype(search(name, 1))::value_type> {
  if (name.empty()) return NoSuchRun(name);
  const auto runs = name == kLastRun ? search("", 1) : search(name, 2);
  if (runs.empty()) return NoSuchRun(name);
  const auto exact = std::ranges::find(runs, name, id_of);
  if (exact != runs.end()) return *exact;
  if (runs.size() == 1) return runs[0];
  return Invalid("'", name, "' could be run ", std::invoke(id_of, runs[0]), " or ",
                 std::invoke(id_of, runs[1]), "; type more of the id");
}

inline absl::StatusOr<uint64_t> ParsePageToken(const std::string& token, uint64_t first) {
  if (!token.empty() && !absl::SimpleAtoi(token, &first)) {
    return Invalid("the page token is not one that a reply gave");
  }
  return first;
}

// Adds a run that is under way to the pool's totals.
inline void CountRunUnderWay(const pb::Counts& seeds, pb::PoolStatus* pool) {
  pool->set_runs_under_way(pool->runs_under_way() + 1);
  pool->set_seeds_running(pool->seeds_running() + seeds.running());
  pool->set_seeds_waiting(pool->seeds_waiting() + seeds.pending());
}

// `run` is a spec or a record. The search ignores case.
template <typename Run>
bool Matches(const Run& run, pb::State state, const pb::ListRunsRequest& request) {
  const auto& states = request.states();
  const auto has = [&](const std::string& text) {
    return request.search().empty() || absl::StrContains(Folded(text), Folded(request.search()));
  };
  return (states.empty() || std::count(states.begin(), states.end(), state) > 0) &&
         (has(run.id()) || has(run.name()) || has(run.dir()));
}

}  // namespace seedbed
