#include "cli/terminal/print.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "cli/terminal/lost_output.h"
#include "common/os/files.h"

namespace seedbed {

void PrintResult(absl::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text, "").ok()) NoteLostOutput();
}

void PrintNote(absl::string_view text) { WriteAll(STDERR_FILENO, text, "").IgnoreError(); }

void PrintWarning(absl::string_view message) {
  PrintNote(absl::StrCat("seedbed: warning: ", message, "\n"));
}

}  // namespace seedbed
