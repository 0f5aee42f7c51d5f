#include "common/rundir/saved_run.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "common/base/proto_json.h"

namespace seedbed {
namespace {

// Indenting a longer record would double its size for no reader.
constexpr int kMostTasksIndented = 1000;
constexpr absl::string_view kEndOfRecord = "\n  ]\n}\n";

// `tasks` comes last wherever it is declared, so that the start of the file is a whole header.
void RenderTasks(const pb::Run& header, int count, absl::FunctionRef<pb::Task(int)> task_at,
                 absl::FunctionRef<void(absl::string_view)> write) {
  WriteJsonWithList(
      ToJson(header), "tasks", count, [&](int at) { return ToJson(task_at(at)); },
      {.pretty = count <= kMostTasksIndented}, write);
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

std::string PagedRecordText::Add(const pb::Run& page) {
  std::string text;
  if (is_long_) {
    for (const pb::Task& task : page.tasks())
      absl::StrAppend(&text, ",\n    ", ToJson(task).Dump());
    return text;
  }
  if (start_.id().empty()) {
    start_ = page;
  } else {
    start_.mutable_tasks()->MergeFrom(page.tasks());
  }
  is_long_ = start_.tasks_size() > kMostTasksIndented;
  if (!is_long_) return text;
  text = RecordText(std::exchange(start_, {}));
  text.resize(text.size() - kEndOfRecord.size());
  return text;
}

std::string PagedRecordText::Finish() const {
  return is_long_ ? std::string(kEndOfRecord) : RecordText(start_);
}

}  // namespace seedbed
