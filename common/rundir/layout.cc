#include "common/rundir/layout.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "absl/strings/ascii.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

std::string MarkerPath(absl::string_view run_dir) { return PrivatePath(run_dir, "id"); }

std::string AttemptPath(absl::string_view run_dir, const pb::AttemptKey& key, const char* suffix) {
  return JoinPath(AttemptsDir(run_dir), KeyName(key) + suffix);
}

std::string Qualified(absl::string_view variant, absl::string_view name) {
  return absl::StrCat(variant, variant.empty() ? "" : "/", name);
}

// Opening a folder makes an NFS client drop what it has cached about missing names in it.
void RefreshFolders(std::string dir) {
  for (; dir != DirName(dir); dir = DirName(dir)) {
    if (OpenFile(dir, 0).ok()) return;
  }
}

}  // namespace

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

std::string TaskPlace::Name() const {
  return index < 0 ? "metrics" : absl::StrCat("train_", index);
}

std::string TaskPlace::Label() const { return Qualified(variant, Name()); }

std::string TaskPlace::VariantDir() const { return JoinPath(run_dir, folder); }

std::string TaskPlace::Dir() const { return JoinPath(VariantDir(), Name()); }

std::string TaskPlace::StdoutPath() const {
  return JoinPath(VariantDir(), "logs", Name() + ".stdout.txt");
}

std::string TaskPlace::StderrPath() const {
  return JoinPath(VariantDir(), "logs", Name() + ".stderr.txt");
}

std::string TaskPlace::ConfigPath() const {
  return JoinPath(VariantDir(), "configs", Name() + ".yaml");
}

std::string PathForNode(int node_rank, std::string path) {
  const size_t dot = path.find('.', path.rfind('/'));
  if (node_rank == 0 || dot == std::string::npos) return path;
  return path.insert(dot, absl::StrCat(".node", node_rank));
}

std::string TaskLabel(const pb::Task& task) { return Qualified(task.variant(), task.name()); }

std::string KeyName(const pb::AttemptKey& key) {
  return absl::StrCat(key.run_id(), ".", key.generation(), ".", key.task(), ".", key.placement(),
                      ".", key.node_rank());
}

std::string RecordPath(absl::string_view run_dir) { return JoinPath(run_dir, "run.json"); }

std::string OnFinishPath(absl::string_view run_dir) { return JoinPath(run_dir, "on_finish.txt"); }

std::string PrivatePath(absl::string_view run_dir, absl::string_view name) {
  return JoinPath(run_dir, ".seedbed", name);
}

std::string SpecPath(absl::string_view run_dir) { return PrivatePath(run_dir, "spec.pb"); }

std::string SnapshotDir(absl::string_view run_dir) { return PrivatePath(run_dir, "snapshot"); }

std::string LockPath(absl::string_view run_dir) { return PrivatePath(run_dir, "lock"); }

std::string EmbeddedAccessPath(absl::string_view run_dir) {
  return PrivatePath(run_dir, "host.json");
}

std::string AttemptsDir(absl::string_view run_dir) { return PrivatePath(run_dir, "attempts"); }

std::string LeasePath(absl::string_view run_dir, const pb::AttemptKey& key) {
  return AttemptPath(run_dir, key, ".lease");
}

std::string RevocationPath(absl::string_view run_dir, const pb::AttemptKey& key) {
  return AttemptPath(run_dir, key, ".revoked");
}

std::string ExitRecordPath(absl::string_view run_dir, const pb::AttemptKey& key) {
  return AttemptPath(run_dir, key, ".exit");
}

absl::Status MarkRunDirectory(const std::string& run_dir, absl::string_view run_id) {
  RETURN_IF_ERROR(MakeDirectories(AttemptsDir(run_dir)));
  return WriteFileAtomically(MarkerPath(run_dir), absl::StrCat(run_id, "\n"));
}

absl::StatusOr<std::string> ReadMarker(const std::string& run_dir) {
  ASSIGN_OR_RETURN(std::string id, ReadFile(MarkerPath(run_dir), 1024));
  absl::StripAsciiWhitespace(&id);
  return id;
}

absl::Status CheckRunDirectory(const std::string& run_dir, absl::string_view run_id,
                               int64_t patience_ms) {
  const int64_t deadline = SteadyMs() + patience_ms;
  while (ReadMarker(run_dir).value_or("") != run_id) {
    if (SteadyMs() >= deadline) {
      return absl::FailedPreconditionError(
          absl::StrCat(HostName(), " does not see the run directory ", run_dir,
                       "; it must be on a file system that all machines share, at the same path"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    RefreshFolders(PrivatePath(run_dir));
  }
  if (access(AttemptsDir(run_dir).c_str(), W_OK) != 0) return ErrnoError("write in", run_dir);
  return absl::OkStatus();
}

}  // namespace seedbed
