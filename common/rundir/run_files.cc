#include "common/rundir/run_files.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/salvage.h"

namespace seedbed {

absl::StatusOr<std::string> RunFiles::ReadId() const {
  ASSIGN_OR_RETURN(std::string id, fs_->Read(MarkerPath(dir_), 1024));
  absl::StripAsciiWhitespace(&id);
  return id;
}

absl::Status RunFiles::AwaitVisible(absl::string_view run_id, int64_t patience_ms) const {
  const int64_t deadline = SteadyMs() + patience_ms;
  while (ReadId().value_or("") != run_id) {
    if (SteadyMs() >= deadline) {
      return absl::FailedPreconditionError(
          absl::StrCat(HostName(), " does not see the run directory ", dir_,
                       "; it must be on a file system that all machines share, at the same path"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    // Opening the nearest folder that it does see makes NFS look afresh.
    std::string nearest = DirName(MarkerPath(dir_));
    while (nearest != DirName(nearest) && !fs_->Open(nearest).ok()) nearest = DirName(nearest);
  }
  return fs_->CheckWritable(AttemptsDir(dir_));
}

bool RunFiles::WasSubmitted() const { return fs_->Stat(SpecPath(dir_)).ok(); }

Lifetime RunFiles::lifetime() const {
  return fs_->Stat(EmbeddedAccessPath(dir_)).ok() ? Lifetime::kEmbedded : Lifetime::kStanding;
}

bool RunFiles::IsClaimed() const { return fs_->IsLocked(LockPath(dir_)); }

absl::StatusOr<pb::RunSpec> RunFiles::LoadSpec() const {
  const absl::StatusOr<std::string> bytes = fs_->Read(SpecPath(dir_));
  if (!bytes.ok()) return Annotate(bytes.status(), dir_ + " holds no run that was started");
  pb::RunSpec spec;
  if (!spec.ParseFromString(*bytes) || spec.variants().empty()) {
    return absl::DataLossError(SpecPath(dir_) + " is damaged; start the run anew");
  }
  if (spec.format_version() <= kRunFormat) return spec;
  return Invalid(dir_, " was written by a newer seedbed; upgrade this one");
}

absl::StatusOr<SavedRun> RunFiles::Load() const {
  SavedRun run;
  ASSIGN_OR_RETURN(run.spec, LoadSpec());
  // A power cut can leave run.json empty. The exit records then tell the same.
  const absl::StatusOr<FileStamp> stamp = fs_->Stat(RecordPath(dir_));
  if (stamp.ok() ? stamp->bytes > 0 : !absl::IsNotFound(stamp.status())) {
    ASSIGN_OR_RETURN(run.record, ParseRecord(/*with_tasks=*/true));
  }
  pb::RunSpec moved = run.spec;
  moved.set_dir(AbsolutePath(dir_));
  run.record = RunView(std::move(moved), run.record).Record();
  return run;
}

absl::StatusOr<SavedRun> RunFiles::LoadCurrent() const {
  // Asked first: a server writes its last record before it lets go of the claim.
  const bool abandoned = IsAbandoned();
  ASSIGN_OR_RETURN(SavedRun run, Load());
  if (abandoned) Salvage(&run);
  return run;
}

void RunFiles::Salvage(SavedRun* run) const {
  if (!HasEnded(run->record.state())) run->record = SalvagedRecord(*run, ReadExitRecords());
}

absl::StatusOr<pb::Run> RunFiles::LoadRecord() const {
  if (IsAbandoned() && !SaysEnded()) {
    if (absl::StatusOr<SavedRun> run = LoadCurrent(); run.ok()) return std::move(run->record);
  }
  ASSIGN_OR_RETURN(pb::Run record, ParseRecord(/*with_tasks=*/true));
  for (pb::Task& task : *record.mutable_tasks()) {
    PlaceTask(JoinPath(dir_, task.variant().empty() ? "" : BaseName(DirName(task.dir()))), &task);
  }
  return record;
}

absl::StatusOr<pb::Run> RunFiles::LoadHeader() const { return ParseRecord(/*with_tasks=*/false); }

absl::StatusOr<pb::Run> RunFiles::ParseRecord(bool with_tasks) const {
  const std::string path = RecordPath(dir_);
  ASSIGN_OR_RETURN(const std::unique_ptr<ReadableFile> file, fs_->Open(path));
  int64_t offset = 0;
  absl::Status read;
  const auto next_piece = [&] {
    std::string piece;
    read.Update(file->Read(offset, 16 << 10, &piece));
    offset += std::ssize(piece);
    return piece;
  };
  pb::Run record;
  absl::Status parsed;
  const absl::StatusOr<Json> json = ParseJsonWithList(next_piece, "tasks", [&](const Json& task) {
    if (with_tasks) parsed = FromJson(task, record.add_tasks());
    return with_tasks && parsed.ok();
  });
  RETURN_IF_ERROR(read);
  if (json.ok() && !(*json)["tasks"].is_array()) {
    return absl::NotFoundError(path + " is not a record of seedbed's");
  }
  parsed.Update(json.ok() ? FromJson(*json, &record) : json.status());
  if (!parsed.ok()) {
    return Invalid(path, " is damaged (", parsed.message(), "); ",
                   WasSubmitted()
                       ? "remove it, and the record is rebuilt from the seeds' exit records"
                       : "move it aside to read the seeds without it");
  }
  record.set_dir(dir_);
  return record;
}

std::optional<pb::AttemptReport> RunFiles::ReadExitRecord(const pb::AttemptKey& key) const {
  return ParseExitRecord(AttemptPath(dir_, key, kExitRecordSuffix));
}

std::vector<pb::AttemptReport> RunFiles::ReadExitRecords() const {
  std::vector<pb::AttemptReport> reports;
  const std::string folder = AttemptsDir(dir_);
  for (const auto& entry : fs_->List(folder, SIZE_MAX).value_or(std::vector<FileSystem::Entry>())) {
    if (!absl::EndsWith(entry.name, kExitRecordSuffix)) continue;
    if (auto report = ParseExitRecord(JoinPath(folder, entry.name))) reports.push_back(*report);
  }
  return reports;
}

std::optional<pb::AttemptReport> RunFiles::ParseExitRecord(const std::string& path) const {
  pb::AttemptReport report;
  if (!report.ParseFromString(fs_->Read(path).value_or(""))) return std::nullopt;
  return report.phase() == pb::AttemptReport::PHASE_ENDED ? std::optional(report) : std::nullopt;
}

std::string RunFiles::ReadOnFinishFailure() const {
  return fs_->Read(OnFinishFailurePath(dir_)).value_or("");
}

absl::StatusOr<std::vector<int>> ListSeeds(const std::string& variant_dir, FileSystem& fs) {
  const absl::StatusOr<std::vector<FileSystem::Entry>> entries = fs.List(variant_dir, SIZE_MAX);
  if (!entries.ok()) return Invalid(entries.status().message());
  std::vector<int> indexes;
  for (const FileSystem::Entry& entry : *entries) {
    const std::optional<int> index = IndexOfSeed(entry.name);
    if (index && (entry.is_folder || fs.StampOf(JoinPath(variant_dir, entry.name)).is_folder)) {
      indexes.push_back(*index);
    }
  }
  std::ranges::sort(indexes);
  return indexes;
}

}  // namespace seedbed
