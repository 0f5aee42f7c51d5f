#include "worker/keeper/setup.h"

#include <functional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "worker/keeper/claims.h"

namespace seedbed {
namespace {

// Else the result is the failed attempt's number, a space, and the reason.
constexpr char kSetupDone[] = "done";

}  // namespace

SetupTurn::SetupTurn(const pb::Assignment& assignment) : attempt_(assignment.launch().number()) {
  const pb::Launch& launch = assignment.launch();
  const std::string name = absl::StrCat("setup.", assignment.worker());
  result_path_ = JoinPath(AttemptsDir(launch.run_dir()),  //
                          absl::StrCat(name, ".", launch.key().generation()));
  claim_name_ = absl::StrCat("setup/", std::hash<std::string>()(result_path_));
  log_path_ = JoinPath(launch.run_dir(), "logs", name + ".txt");
}

absl::StatusOr<SetupTurn::State> SetupTurn::Take() {
  absl::StatusOr<Fd> claim = ClaimName(claim_name_);
  const std::string result = ReadFile(result_path_).value_or("");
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
  WriteFileAtomically(result_path_,
                      result.ok() ? kSetupDone : absl::StrCat(attempt_, " ", result.message()))
      .IgnoreError();
}

}  // namespace seedbed
