// Where everything lies in a run directory. These names are part of its format.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "common/os/file_system.h"
#include "common/run/roster.h"
#include "common/run/validate.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Where one task writes. Any of these may be empty, or not exist yet.
struct TaskFiles {
  static TaskFiles In(absl::string_view variant_dir, absl::string_view task_name);
  static TaskFiles Of(const pb::Task& task);

  std::string dir;
  std::string stdout_path;
  std::string stderr_path;
  FileSystem* fs = &FileSystem::Real();
};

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
  TaskFiles Files() const { return TaskFiles::In(VariantDir(), Name()); }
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

// Sets the paths of a task that has its name.
void PlaceTask(absl::string_view variant_dir, pb::Task* task);

// The label of a task in a run record.
std::string TaskLabel(const pb::Task& task);

// "k3x9w2ab.0.5.1.0": unique, and safe as a file's name.
std::string KeyName(const pb::AttemptKey& key);

// `train_N`, and the N of such a name.
std::string SeedName(int index);
std::optional<int> IndexOfSeed(absl::string_view name);

// Holds what only seedbed reads.
inline constexpr char kPrivateFolder[] = ".seedbed";
// Whether a run has a use for `name` at its top, so that no variant's folder may have it.
bool IsReservedName(absl::string_view name);

std::string RecordPath(absl::string_view run_dir);
std::string PlanPath(absl::string_view run_dir);
// The output of --on-finish.
std::string OnFinishPath(absl::string_view run_dir);
std::string SnapshotDir(absl::string_view run_dir);
// What is kept of the code and the packages that attempts ran: see common/code/archive.h.
std::string CodeDir(absl::string_view run_dir);
// Comes first on the PYTHONPATH of a seed that runs in the snapshot.
std::string PythonHookDir(absl::string_view run_dir);
// Holds what is on its way to that task's node from another machine, whichever attempt sent it.
std::string IncomingDir(absl::string_view run_dir, const pb::AttemptKey& key);
// The output of --setup on that worker.
std::string SetupLogPath(absl::string_view run_dir, absl::string_view worker);
// Job scripts and their output.
std::string SlurmDir(absl::string_view run_dir);
// The access file and the log of the embedded server that last ran it.
std::string EmbeddedAccessPath(absl::string_view run_dir);
std::string EmbeddedLogPath(absl::string_view run_dir);

// The composed config, before a seed is filled in.
std::string VariantConfigPath(absl::string_view variant_dir);
std::string LogsDir(absl::string_view variant_dir);
// The monitor's folder, and the statistics that it keeps there.
std::string MetricsDir(absl::string_view variant_dir);
std::string SummaryPath(absl::string_view variant_dir);

}  // namespace seedbed
