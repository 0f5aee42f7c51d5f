#include "common/rundir/run_writer.h"

#include "common/base/status.h"
#include "common/rundir/plan_file.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

absl::Status RunWriter::Mark(absl::string_view run_id) const {
  RETURN_IF_ERROR(fs_.MakeDirectories(AttemptsDir(dir_)));
  return fs_.Write(MarkerPath(dir_), absl::StrCat(run_id, "\n"));
}

absl::StatusOr<Fd> RunWriter::Claim() const { return LockFile(LockPath(dir_)); }

void RunWriter::ForgetEmbeddedServer() const { fs_.Remove(EmbeddedAccessPath(dir_)).IgnoreError(); }

void RunWriter::DropIncoming() const {
  RemoveTree(PrivatePath(dir_, kIncomingFolder)).IgnoreError();
}

absl::Status RunWriter::SaveSpec(const pb::RunSpec& spec) const {
  // A coordinator finds what the submitter saved. Renaming over a file makes ext4 write it out.
  const std::string bytes = spec.SerializeAsString();
  if (fs_.Read(SpecPath(dir_)).value_or("") == bytes) return absl::OkStatus();
  // First, since it is what stops an earlier generation's keepers and coordinator from writing.
  RETURN_IF_ERROR(spec.generation() > 0
                      ? fs_.Write(GenerationPath(dir_), absl::StrCat(spec.generation(), "\n"))
                      : fs_.Remove(GenerationPath(dir_)));
  // Waiting for the disk would slow the start, when a power cut has nothing to destroy yet.
  const bool replaces = spec.generation() > 0 || spec.revision() > 0;
  return fs_.Write(SpecPath(dir_), bytes, {.sync = replaces});
}

absl::Status RunWriter::SavePlan(const pb::RunSpec& spec, const Roster& roster) const {
  return fs_.Replace(PlanPath(dir_), [&](auto write) { RenderPlan(spec, roster, write); }, {});
}

absl::Status RunWriter::SaveRecord(const RunView& view) const {
  return fs_.Replace(RecordPath(dir_), [&](auto write) { RenderRecord(view, write); }, {});
}

absl::Status RunWriter::SaveOnFinish(std::string output, const std::string& failure) const {
  const auto save = [&](const std::string& path, const std::string& text) {
    return text.empty() ? fs_.Remove(path) : fs_.Write(path, text);
  };
  if (!failure.empty()) absl::StrAppend(&output, "seedbed: ", failure, "\n");
  RETURN_IF_ERROR(save(OnFinishPath(dir_), output));
  return save(OnFinishFailurePath(dir_), failure);
}

}  // namespace seedbed
