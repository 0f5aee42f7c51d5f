#include "worker/keeper/setup.h"

#include <functional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "worker/keeper/claims.h"

namespace seedbed {
namespace {

// Else the result is the failed attempt's number, a space, and the reason.
constexpr char kSetupDone[] = "done";

}  // namespace

absl::StatusOr<SetupTurn::State> SetupTurn::Take() {
  absl::StatusOr<Fd> claim =
      ClaimName(absl::StrCat("setup/", std::hash<std::string>()(part_.setup_result_path())));
  const std::string result = part_.ReadSetupResult();
  if (result == kSetupDone) return State::kDone;
  if (absl::IsAlreadyExists(claim.status())) return State::kBusy;
  const std::pair<std::string, std::string> failure =
      absl::StrSplit(result, absl::MaxSplits(' ', 1));
  if (int failed = 0; absl::SimpleAtoi(failure.first, &failed) && failed >= attempt_) {
    return absl::FailedPreconditionError(failure.second);
  }
  ASSIGN_OR_RETURN(claim_, std::move(claim));
  return State::kOurs;
}

void SetupTurn::Record(const absl::Status& result) const {
  // Unrecorded, it only runs again.
  part_.WriteSetupResult(result.ok() ? kSetupDone : absl::StrCat(attempt_, " ", result.message()))
      .IgnoreError();
}

}  // namespace seedbed
