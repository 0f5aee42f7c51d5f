// A run as its directory tells it, with no coordinator.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "common/rundir/run_view.h"

namespace seedbed {

struct SavedRun {
  pb::RunSpec spec;
  pb::Run record;
};

// Gives the text of run.json to `write` in pieces, so that a long one is never whole in memory.
void RenderRecord(const RunView& view, absl::FunctionRef<void(absl::string_view)> write);
// The text of run.json, with a final newline.
std::string RecordText(const pb::Run& run);

}  // namespace seedbed
