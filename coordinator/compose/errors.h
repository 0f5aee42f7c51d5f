#pragma once

// The kinds of failure that composition tells apart, and their wording.

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// A value that the trainer may well be able to resolve.
template <typename... Parts>
absl::Status OnlyPythonKnows(const Parts&... cause) {
  return absl::UnimplementedError(absl::StrCat(cause...));
}
template <typename... Parts>
absl::Status BeyondEval(const Parts&... what) {
  return OnlyPythonKnows(what..., " is beyond the Python that seedbed evaluates");
}
bool IsOnlyKnownToPython(const absl::Status& status);

// One of those, which is left to the trainer because `variable` may hold a secret.
absl::Status Withheld(absl::string_view variable);
bool IsWithheld(const absl::Status& status);

// Marks an error as one for which NeedsPython holds.
absl::Status MayExistInPython(const absl::Status& status);

// Puts "FILE:LINE: key 'KEY': " before the message, leaving out what is unknown.
// An error that has its place already keeps it.
absl::Status Locate(const absl::Status& status, const Origin& origin, absl::string_view key = "");
// The message without its place.
std::string CauseOf(const absl::Status& status);

// The text as Python would quote it, cut short if it is long.
std::string Excerpt(absl::string_view text);
// For ListSome(): a group may have many options, and the user must pick one.
constexpr size_t kNamesShown = 30;
// Says that `container`, a list or a map at `path`, lacks `key`, and which key is nearest.
std::string DescribeAbsentKey(const Value& container, absl::string_view path,
                              absl::string_view key);

}  // namespace seedbed::compose
