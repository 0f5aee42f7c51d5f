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

// Takes a long record in pages, each with the header and the next tasks. There is at least one.
// Returns whether it wants more.
using OnPage = absl::FunctionRef<bool(pb::Run page)>;
inline constexpr int kTasksPerPage = 1000;

// Gives the text of run.json to `write` in pieces, so that a long one is never whole in memory.
void RenderRecord(const RunView& view, absl::FunctionRef<void(absl::string_view)> write);
// The text of run.json, with a final newline.
std::string RecordText(const pb::Run& run);

// The same text, from a record that comes in pages. Each call returns the next piece.
class PagedRecordText {
 public:
  std::string Add(const pb::Run& page);
  std::string Finish() const;

 private:
  // The pages so far, until the record is known to be long.
  pb::Run start_;
  bool is_long_ = false;
};

}  // namespace seedbed
