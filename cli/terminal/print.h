// Unbuffered writes to standard output and standard error. A closed stream is no error.
#pragma once

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "common/base/json.h"

namespace seedbed {

// On standard output.
void PrintResult(absl::string_view text);
// On standard error.
void PrintNote(absl::string_view text);
// "seedbed: PARTS" as a line on standard error.
void PrintMessage(const auto&... parts) { PrintNote(absl::StrCat("seedbed: ", parts..., "\n")); }
void PrintWarning(const auto&... parts) { PrintMessage("warning: ", parts...); }

// A document as it is printed or saved: indented, with a final newline.
inline std::string JsonText(const Json& document) { return document.Dump({.pretty = true}) + "\n"; }

// Call with errno as a failed write to standard output left it. A reader that has gone is no loss.
void NoteLostOutput();
// The errno of a write to standard output for which there was no room, or 0.
int LostOutputError();

}  // namespace seedbed
