// Links that sign a browser in. A link carries a code, never a token, and the code works once: one
// left in a scrollback or a browser's history is worth nothing.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/base/units.h"
#include "coordinator/rpc/credentials.h"

namespace seedbed::http {

inline constexpr int64_t kSignInMinutes = 15;

// The code is signed with `token`, so whoever holds either token can make one without asking.
std::string SignInCode(absl::string_view token);
std::string SignInLink(absl::string_view url, absl::string_view token);

// Not thread-safe.
class SignInCodes {
 public:
  explicit SignInCodes(const Credentials& credentials) : credentials_(credentials) {}

  // Uses the code up.
  absl::Status Redeem(absl::string_view code);

 private:
  const Credentials& credentials_;
  // What was used before a restart is not known, so older codes are refused.
  const int64_t started_at_ms_ = NowMs();
  // With the time at which each was made.
  std::map<std::string, int64_t> used_;
};

}  // namespace seedbed::http
