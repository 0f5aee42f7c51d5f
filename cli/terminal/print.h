// Unbuffered writes to standard output and standard error. A closed stream is no error.
#pragma once

#include "absl/strings/string_view.h"

namespace seedbed {

// On standard output.
void PrintResult(absl::string_view text);
// On standard error.
void PrintNote(absl::string_view text);
// "seedbed: warning: MESSAGE" on standard error.
void PrintWarning(absl::string_view message);

}  // namespace seedbed
