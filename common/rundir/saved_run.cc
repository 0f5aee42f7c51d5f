#include "common/rundir/saved_run.h"

#include <fcntl.h>

#include <functional>

#include "absl/strings/str_replace.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "common/os/atomic_file.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr size_t kMaxRecordBytes = size_t{8} << 30;

// Gives the record's text to `write` in pieces, so that a long one is never whole in memory.
void RenderRecord(const pb::Run& header, int task_count,
                  const std::function<pb::Task(int)>& task_at,
                  const std::function<void(absl::string_view)>& write) {
  // Indenting a long record would double its size for no reader.
  const bool pretty = task_count <= 1000;
  std::string text = ToJson(header).Dump({.pretty = true});
  text.resize(text.rfind(']'));  // Its empty `tasks` comes last.
  for (int at = 0; at < task_count; ++at) {
    std::string task = ToJson(task_at(at)).Dump({.pretty = pretty});
    if (pretty) absl::StrReplaceAll({{"\n", "\n    "}}, &task);
    absl::StrAppend(&text, at == 0 ? "" : ",", "\n    ", task);
    if (text.size() > (64 << 10)) write(std::exchange(text, ""));
  }
  write(text + "\n  ]\n}\n");
}

}  // namespace

absl::StatusOr<SavedRun> LoadRun(const std::string& run_dir) {
  SavedRun run;
  const absl::StatusOr<std::string> spec = ReadFile(SpecPath(run_dir));
  if (!spec.ok()) return Annotate(spec.status(), run_dir + " holds no run that was started");
  if (!run.spec.ParseFromString(*spec) || run.spec.variants().empty()) {
    return absl::DataLossError(SpecPath(run_dir) + " is damaged; start the run anew");
  }
  if (run.spec.format_version() > kRunFormat) {
    return Invalid(run_dir, " was written by a newer seedbed; upgrade this one");
  }
  const absl::StatusOr<std::string> text = ReadFile(RecordPath(run_dir), kMaxRecordBytes);
  // A power cut can leave it empty. The exit records then tell the same.
  if (text.ok() && !text->empty()) {
    const absl::StatusOr<Json> json = Json::Parse(*text);
    const absl::Status parsed = json.ok() ? FromJson(*json, &run.record) : json.status();
    if (!parsed.ok()) {
      return Invalid(RecordPath(run_dir), " is damaged (", parsed.message(),
                     "); remove it, and the record is rebuilt from the seeds' exit records");
    }
  } else if (!text.ok() && !absl::IsNotFound(text.status())) {
    return text.status();
  }
  pb::RunSpec moved = run.spec;
  moved.set_dir(AbsolutePath(run_dir));
  run.record = RunView(std::move(moved), run.record).Record();
  return run;
}

absl::StatusOr<pb::Run> LoadHeader(const std::string& run_dir) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(RecordPath(run_dir), O_RDONLY));
  std::string text;
  size_t tasks = std::string::npos;
  for (std::string more(8 << 10, ' '); tasks == std::string::npos; more.resize(2 * more.size())) {
    const ssize_t count = read(file.get(), more.data(), more.size());
    if (count <= 0) return Invalid(RecordPath(run_dir), " is not as seedbed wrote it");
    tasks = text.append(more, 0, count).find(",\n  \"tasks\": [");
  }
  ASSIGN_OR_RETURN(const Json json, Json::Parse(text.substr(0, tasks) + "}"));
  pb::Run header;
  RETURN_IF_ERROR(FromJson(json, &header));
  header.set_dir(run_dir);
  return header;
}

absl::Status SaveSpec(const pb::RunSpec& spec) {
  // Waiting for the disk would slow the start, when a power cut has nothing to destroy yet.
  const bool replaces = spec.generation() > 0 || spec.batches_size() > 1;
  return WriteFileAtomically(SpecPath(spec.dir()), spec.SerializeAsString(), {.sync = replaces});
}

absl::Status SaveRecord(const RunView& view) {
  AtomicFile file(RecordPath(view.spec().dir()), {});
  RenderRecord(
      view.Header(), view.plan().roster.size(),
      [&](int at) { return view.Task(view.plan().roster.IdAt(at)); },
      [&](absl::string_view piece) { file.Append(piece); });
  return file.Commit();
}

std::string RecordText(const pb::Run& run) {
  pb::Run header = run;
  header.clear_tasks();
  std::string text;
  RenderRecord(
      header, run.tasks_size(), [&](int at) { return run.tasks(at); },
      [&](absl::string_view piece) { absl::StrAppend(&text, piece); });
  return text;
}

}  // namespace seedbed
