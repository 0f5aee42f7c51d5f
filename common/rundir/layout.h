// Where everything lies in a run directory. These names are part of its format.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/run/roster.h"
#include "common/run/validate.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// One task of one run: its name and its files.
struct TaskPlace {
  TaskPlace(const pb::RunSpec& spec, const RosterEntry& entry);
  explicit TaskPlace(const pb::Launch& launch);

  // `train_3` or `metrics`.
  std::string Name() const;
  // Unique in the run: `lr=0.1/train_3`.
  std::string Label() const;
  std::string VariantDir() const;
  std::string Dir() const;
  std::string StdoutPath() const;
  std::string StderrPath() const;
  // `{config}`.
  std::string ConfigPath() const;

  // Views of the spec or launch, which must outlive this.
  absl::string_view run_id, run_dir, variant, folder, group;
  int64_t seed = 0;
  // Negative for a monitor.
  int index = -1;
};

// A task's nodes after the first have their own logs and config, such as train_0.node1.stdout.txt,
// since NFS garbles a file that two hosts write.
std::string PathForNode(int node_rank, std::string path);

// The label of a task in a run record.
std::string TaskLabel(const pb::Task& task);

// "k3x9w2ab.0.5.1.0": unique, and safe as a file's name.
std::string KeyName(const pb::AttemptKey& key);

std::string RecordPath(absl::string_view run_dir);
// The output of --on-finish. If that failed, the last line starts with kOnFinishFailed.
std::string OnFinishPath(absl::string_view run_dir);
inline constexpr char kOnFinishFailed[] = "seedbed: --on-finish";
// `.seedbed`, or a name within it.
std::string PrivatePath(absl::string_view run_dir, absl::string_view name = "");
std::string SpecPath(absl::string_view run_dir);
std::string SnapshotDir(absl::string_view run_dir);
// Locked while the run is being submitted, and while an embedded host or any of its keepers lives.
std::string LockPath(absl::string_view run_dir);
// The access file of the embedded host that last ran it; absent if a cluster did.
std::string EmbeddedAccessPath(absl::string_view run_dir);

// Holds the three kinds of file below.
std::string AttemptsDir(absl::string_view run_dir);
// A keeper changes this file's content every `Launch.lease_interval_ms`. Only the change counts,
// so no two clocks are compared.
std::string LeasePath(absl::string_view run_dir, const pb::AttemptKey& key);
// Made by the coordinator when it gives the attempt up. The keeper then kills it, or never starts.
std::string RevocationPath(absl::string_view run_dir, const pb::AttemptKey& key);
// The ended attempt's serialized AttemptReport, written atomically by its keeper.
std::string ExitRecordPath(absl::string_view run_dir, const pb::AttemptKey& key);

// Makes the private folders, and the marker that says whose directory this is.
absl::Status MarkRunDirectory(const std::string& run_dir, absl::string_view run_id);
// The run's id; kNotFound for what is no run directory.
absl::StatusOr<std::string> ReadMarker(const std::string& run_dir);
// Whether this host sees that run's directory and may write in it. Since NFS shows new files late,
// a missing marker is waited for, up to `patience_ms`.
absl::Status CheckRunDirectory(const std::string& run_dir, absl::string_view run_id,
                               int64_t patience_ms);

}  // namespace seedbed
