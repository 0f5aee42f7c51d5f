#include "common/rundir/saved_run.h"

#include <utility>

#include "common/base/json.h"
#include "common/base/proto_json.h"

namespace seedbed {
namespace {

// `tasks` comes last wherever it is declared, so that the start of the file is a whole header.
void RenderTasks(const pb::Run& header, int count, absl::FunctionRef<pb::Task(int)> task_at,
                 absl::FunctionRef<void(absl::string_view)> write) {
  // Indenting a long record would double its size for no reader.
  WriteJsonWithList(
      ToJson(header), "tasks", count, [&](int at) { return ToJson(task_at(at)); },
      {.pretty = count <= 1000}, write);
}

}  // namespace

void RenderRecord(const RunView& view, absl::FunctionRef<void(absl::string_view)> write) {
  const Roster& roster = view.plan().roster;
  RenderTasks(
      view.SavedHeader(), roster.size(), [&](int at) { return view.Task(roster.IdAt(at)); }, write);
}

std::string RecordText(const pb::Run& run) {
  pb::Run header = run;
  header.clear_tasks();
  std::string text;
  RenderTasks(
      header, run.tasks_size(), [&](int at) { return run.tasks(at); },
      [&](absl::string_view piece) { text.append(piece.data(), piece.size()); });
  return text;
}

}  // namespace seedbed
