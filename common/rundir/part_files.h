#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "common/os/file_system.h"
#include "common/rundir/anchor.h"
#include "common/rundir/layout.h"
#include "seedbed/v1/keeper.pb.h"

namespace seedbed {

// What one attempt's keeper may do in the run directory.
class PartFiles {
 public:
  // `assignment` must outlive this.
  explicit PartFiles(const pb::Assignment& assignment, FileSystem& fs = FileSystem::Real());

  const TaskPlace& task() const { return task_; }
  // These are of this node, where the attempt spans several.
  const TaskFiles& files() const { return files_; }
  std::string ConfigPath() const;

  // As RunFiles::AwaitVisible.
  absl::Status AwaitVisible(int64_t patience_ms);
  absl::Status CheckPath() const { return anchor_.CheckPath(); }
  // Makes the task's folder.
  absl::Status Prepare() const;
  absl::Status WriteConfig(absl::string_view text) const;
  // Follows a directory that was moved after it was seen. kAborted if that is gone for good.
  absl::Status WriteExitRecord(const pb::AttemptReport& report);

  // --setup has one result and one log for each worker. A resume starts without a result.
  const std::string& setup_result_path() const { return setup_result_path_; }
  std::string ReadSetupResult() const { return fs_.Read(setup_result_path_).value_or(""); }
  absl::Status WriteSetupResult(absl::string_view result) const;
  std::string SetupLogPath() const;

 private:
  FileSystem& fs_;
  const pb::Assignment& assignment_;
  const pb::Launch& launch_;
  const TaskPlace task_;
  RunAnchor anchor_;
  TaskFiles files_;
  const std::string setup_result_path_;
};

absl::Status SaveExitRecord(const std::string& run_dir, const pb::AttemptReport& report,
                            FileSystem& fs);

}  // namespace seedbed
