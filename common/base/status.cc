#include "common/base/status.h"

#include <cerrno>
#include <system_error>

namespace seedbed {

absl::Status ErrnoError(absl::string_view action, absl::string_view subject) {
  const int error = errno;
  absl::StatusCode code = absl::StatusCode::kFailedPrecondition;
  if (error == ENOENT || error == ESTALE) code = absl::StatusCode::kNotFound;
  for (const int shortage : {ENOSPC, EDQUOT, EMFILE, ENFILE, ENOMEM, EAGAIN}) {
    if (error == shortage) code = absl::StatusCode::kResourceExhausted;
  }
  if (error == EEXIST) code = absl::StatusCode::kAlreadyExists;
  return {code, absl::StrCat("cannot ", action, subject.empty() ? "" : " ", subject, ": ",
                             std::generic_category().message(error))};
}

absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace seedbed
