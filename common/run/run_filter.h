// Picking runs out of a list, in the same way wherever the list comes from.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "common/base/status.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {

inline absl::Status NoSuchRun(const std::string& name) {
  return absl::NotFoundError(
      absl::StrCat("there is no run '", name, "'; 'seedbed status' lists them"));
}

inline absl::Status AmbiguousRun(const std::string& name, const std::string& one,
                                 const std::string& other) {
  return Invalid("'", name, "' could be run ", one, " or ", other, "; type more of the id");
}

inline absl::StatusOr<uint64_t> ParsePageToken(const std::string& token, uint64_t first) {
  if (!token.empty() && !absl::SimpleAtoi(token, &first)) {
    return Invalid("the page token is not one that a reply gave");
  }
  return first;
}

// `run` is a spec or a record. The search ignores ASCII case.
template <typename Run>
bool Matches(const Run& run, pb::State state, const pb::ListRunsRequest& request) {
  const auto& states = request.states();
  const auto has = [&](const std::string& text) {
    return request.search().empty() ||
           !std::ranges::search(text, request.search(), {}, absl::ascii_tolower,
                                absl::ascii_tolower)
                .empty();
  };
  return (states.empty() || std::count(states.begin(), states.end(), state) > 0) &&
         (has(run.id()) || has(run.name()) || has(run.dir()));
}

}  // namespace seedbed
