#include "common/rundir/part_files.h"

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/superseded.h"

namespace seedbed {

PartFiles::PartFiles(const pb::Assignment& assignment, FileSystem& fs)
    : fs_(fs),
      assignment_(assignment),
      launch_(assignment.launch()),
      task_(launch_),
      anchor_(launch_.run_dir(), launch_.key().run_id(), launch_.key().generation(), fs),
      files_(task_.Files()),
      setup_result_path_(absl::StrCat(AttemptsDir(launch_.run_dir()), "/setup.",
                                      assignment.worker(), ".", launch_.key().generation())) {
  files_.stdout_path = PathForNode(launch_.key().node_rank(), files_.stdout_path);
  files_.stderr_path = PathForNode(launch_.key().node_rank(), files_.stderr_path);
  files_.fs = &fs;
}

std::string PartFiles::ConfigPath() const {
  return PathForNode(launch_.key().node_rank(), task_.ConfigPath());
}

absl::Status PartFiles::AwaitVisible(int64_t patience_ms) {
  RETURN_IF_ERROR(RunFiles(launch_.run_dir(), fs_).AwaitVisible(task_.run_id, patience_ms));
  anchor_.Hold();
  return absl::OkStatus();
}

absl::Status PartFiles::Prepare() const {
  if (launch_.number() > 1) ForgetMovedFiles(task_.VariantDir(), fs_);
  return fs_.MakeDirectories(files_.dir);
}

absl::Status PartFiles::WriteConfig(absl::string_view text) const {
  RETURN_IF_ERROR(fs_.MakeDirectories(DirName(ConfigPath())));
  return fs_.Write(ConfigPath(), text);
}

absl::Status PartFiles::WriteExitRecord(const pb::AttemptReport& report) {
  ASSIGN_OR_RETURN(const std::string dir, anchor_.Find());
  return SaveExitRecord(dir, report, fs_);
}

absl::Status PartFiles::WriteSetupResult(absl::string_view result) const {
  return fs_.Write(setup_result_path_, result);
}

std::string PartFiles::SetupLogPath() const {
  return seedbed::SetupLogPath(launch_.run_dir(), assignment_.worker());
}

absl::Status SaveExitRecord(const std::string& run_dir, const pb::AttemptReport& report,
                            FileSystem& fs) {
  return fs.Write(AttemptPath(run_dir, report.key(), kExitRecordSuffix),
                  report.SerializeAsString());
}

}  // namespace seedbed
