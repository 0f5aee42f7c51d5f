#include "cli/experiments/python.h"

#include "absl/strings/ascii.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/subprocess.h"
#include "coordinator/plan/paths.h"

namespace seedbed {
namespace {

absl::string_view FinalLine(absl::string_view text) {
  text = absl::StripTrailingAsciiWhitespace(text);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

std::string UsersPython(const std::optional<std::string>& named) {
  if (named) return plan::ExpandHome(*named);
  return FindProgram("python", CurrentEnvironment()).ok() ? "python" : "python3";
}

absl::StatusOr<Json> AskPython(const std::string& python, absl::string_view script,
                               const Json& input, int64_t timeout_ms) {
  // With -c, a file in the working directory would be imported in place of a library.
  const std::string program =
      absl::StrCat("import sys; sys.path[:] = filter(None, sys.path)\n", script);
  ASSIGN_OR_RETURN(const ProcessResult result,
                   RunProcess({.args = {python, "-c", program}}, timeout_ms, input.Dump()));
  if (result.exit_code == 0) {
    return Json::Parse(FinalLine(result.out));
  }
  const std::string reason = Printable(FinalLine(result.err));
  return absl::UnknownError(
      reason.empty() ? absl::StrCat(python, " exited with status ", result.exit_code) : reason);
}

}  // namespace seedbed
