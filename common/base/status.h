// Making and passing on absl::Status.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status result_ = (expression); !result_.ok()) return result_; \
  } while (false)

#define ASSIGN_OR_RETURN(target, expression) \
  SEEDBED_ASSIGN_OR_RETURN(SEEDBED_JOIN(result_, __LINE__), target, expression)

#define SEEDBED_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!(result).ok()) return (result).status();              \
  target = *std::move(result)  // NOLINT(bugprone-macro-parentheses): may be a declaration
#define SEEDBED_JOIN(a, b) SEEDBED_JOIN_EXPANDED(a, b)
#define SEEDBED_JOIN_EXPANDED(a, b) a##b

namespace seedbed {

// Bad input, described by the concatenation of `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// "cannot ACTION SUBJECT: No such file or directory", from errno. What is missing is kNotFound,
// what exists kAlreadyExists, and a shortage of space, memory, descriptors or processes
// kResourceExhausted. No errno gives a code that stands for trouble with the coordinator.
absl::Status ErrnoError(absl::string_view action, absl::string_view subject = "");

// `status` with "CONTEXT: " before its message.
absl::Status Annotate(const absl::Status& status, absl::string_view context);

}  // namespace seedbed
