#include "common/rundir/layout.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "common/rundir/private_layout.h"

namespace seedbed {
namespace {

constexpr char kRecordName[] = "run.json";
constexpr char kPlanName[] = "plan.json";
constexpr char kOnFinishName[] = "on_finish.txt";
constexpr char kConfigName[] = "config.yaml";
constexpr char kConfigsFolder[] = "configs";
constexpr char kLogsFolder[] = "logs";
constexpr char kMonitorName[] = "metrics";
constexpr char kSeedPrefix[] = "train_";

std::string Qualified(absl::string_view variant, absl::string_view name) {
  return absl::StrCat(variant, variant.empty() ? "" : "/", name);
}

}  // namespace

TaskFiles TaskFiles::In(absl::string_view variant_dir, absl::string_view task_name) {
  const std::string logs = JoinPath(LogsDir(variant_dir), task_name);
  return {JoinPath(variant_dir, task_name), logs + ".stdout.txt", logs + ".stderr.txt"};
}

TaskFiles TaskFiles::Of(const pb::Task& task) {
  return {task.dir(), task.stdout_path(), task.stderr_path()};
}

TaskPlace::TaskPlace(const pb::RunSpec& spec, const RosterEntry& entry)
    : run_id(spec.id()),
      run_dir(spec.dir()),
      variant(spec.variants(entry.variant).name()),
      folder(spec.variants(entry.variant).folder()),
      group(spec.variants(entry.variant).group()),
      seed(entry.seed),
      index(entry.index) {}

TaskPlace::TaskPlace(const pb::Launch& launch)
    : run_id(launch.key().run_id()),
      run_dir(launch.run_dir()),
      variant(launch.variant()),
      folder(launch.folder()),
      group(launch.group()),
      seed(launch.seed()),
      index(launch.kind() == pb::KIND_MONITOR ? -1 : launch.index()) {}

std::string TaskPlace::Name() const { return index < 0 ? kMonitorName : SeedName(index); }

std::string TaskPlace::Label() const { return Qualified(variant, Name()); }

std::string TaskPlace::VariantDir() const { return JoinPath(run_dir, folder); }

std::string TaskPlace::Dir() const { return JoinPath(VariantDir(), Name()); }

std::string TaskPlace::ConfigPath() const {
  return JoinPath(VariantDir(), kConfigsFolder, Name() + ".yaml");
}

std::string PathForNode(int node_rank, std::string path) {
  const size_t dot = path.find('.', path.rfind('/'));
  if (node_rank == 0 || dot == std::string::npos) return path;
  return path.insert(dot, absl::StrCat(".node", node_rank));
}

void PlaceTask(absl::string_view variant_dir, pb::Task* task) {
  TaskFiles files = TaskFiles::In(variant_dir, task->name());
  task->set_dir(std::move(files.dir));
  task->set_stdout_path(std::move(files.stdout_path));
  task->set_stderr_path(std::move(files.stderr_path));
}

std::string TaskLabel(const pb::Task& task) { return Qualified(task.variant(), task.name()); }

std::string KeyName(const pb::AttemptKey& key) {
  return absl::StrCat(key.run_id(), ".", key.generation(), ".", key.task(), ".", key.placement(),
                      ".", key.node_rank());
}

std::string SeedName(int index) { return absl::StrCat(kSeedPrefix, index); }

std::optional<int> IndexOfSeed(absl::string_view name) {
  int index = 0;
  if (!absl::SimpleAtoi(absl::StripPrefix(name, kSeedPrefix), &index)) return std::nullopt;
  return index >= 0 && name == SeedName(index) ? std::optional(index) : std::nullopt;
}

bool IsReservedName(absl::string_view name) {
  return name == kRecordName || name == kPlanName || name == kOnFinishName || name == kConfigName ||
         name == kConfigsFolder || name == kLogsFolder || name == kMonitorName;
}

std::string RecordPath(absl::string_view run_dir) { return JoinPath(run_dir, kRecordName); }
std::string PlanPath(absl::string_view run_dir) { return JoinPath(run_dir, kPlanName); }
std::string OnFinishPath(absl::string_view run_dir) { return JoinPath(run_dir, kOnFinishName); }
std::string SnapshotDir(absl::string_view run_dir) { return PrivatePath(run_dir, "snapshot"); }
std::string CodeDir(absl::string_view run_dir) { return PrivatePath(run_dir, "code"); }
std::string PythonHookDir(absl::string_view run_dir) { return PrivatePath(run_dir, "python"); }
std::string SlurmDir(absl::string_view run_dir) { return PrivatePath(run_dir, "slurm"); }

std::string IncomingDir(absl::string_view run_dir, const pb::AttemptKey& key) {
  return PrivatePath(run_dir, absl::StrCat(kIncomingFolder, "/", key.task(), ".", key.node_rank()));
}

std::string SetupLogPath(absl::string_view run_dir, absl::string_view worker) {
  return absl::StrCat(LogsDir(run_dir), "/setup.", worker, ".txt");
}

std::string EmbeddedAccessPath(absl::string_view run_dir) {
  return PrivatePath(run_dir, "host.json");
}

std::string EmbeddedLogPath(absl::string_view run_dir) { return PrivatePath(run_dir, "host.log"); }

std::string VariantConfigPath(absl::string_view variant_dir) {
  return JoinPath(variant_dir, kConfigName);
}

std::string LogsDir(absl::string_view variant_dir) { return JoinPath(variant_dir, kLogsFolder); }
std::string MetricsDir(absl::string_view variant_dir) {
  return JoinPath(variant_dir, kMonitorName);
}

std::string SummaryPath(absl::string_view variant_dir) {
  return JoinPath(MetricsDir(variant_dir), "summary.json");
}

}  // namespace seedbed
