// How to make a run again, in a form that is fit to be shown to others.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "common/run/roster.h"

namespace seedbed {

// The command line that made the run, for a shell. An --env whose name suggests a secret takes its
// value from the reader's environment.
std::string ReplayCommand(const pb::RunSpec& spec);

// `code` as a fenced Markdown block that nothing in it can close, and that is safe on a terminal.
// Hub tokens in it are hidden.
std::string CodeBlock(absl::string_view code);

}  // namespace seedbed
