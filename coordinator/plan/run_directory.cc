#include "coordinator/plan/run_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/code/repository.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/run_writer.h"
#include "coordinator/plan/freezing.h"
#include "coordinator/plan/interrupt.h"
#include "coordinator/plan/paths.h"

namespace seedbed::plan {
namespace {

constexpr char kRunsFolder[] = "runs";
constexpr char kIgnoreFile[] = ".gitignore";
// Only what DefaultRunDirectory names, since people and their trainers put files in runs/ too.
constexpr char kIgnoreRules[] =
    "# seedbed wrote this when it made the folder. Delete it to have git see the runs.\n"
    "/.gitignore\n"
    "/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]_[0-9][0-9]-[0-9][0-9]-[0-9][0-9]_*/\n";

bool IsInUse(const std::string& path) {
  struct stat info;
  if (lstat(path.c_str(), &info) != 0) return false;
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(path);
  return !names.ok() || !names->empty();
}

absl::Status CheckCanCreate(const std::string& path) {
  const auto refuse = [&](const std::string& why) {
    return Invalid("cannot create the run directory ", path, ": ", why,
                   "; choose another with --run-dir");
  };
  std::string nearest = path;
  for (struct stat info; lstat(nearest.c_str(), &info) != 0; nearest = DirName(nearest)) {
    if (errno == ENAMETOOLONG) return refuse("its name is too long");
  }
  if (!IsDirectory(nearest)) return refuse(nearest + " is not a directory");
  if (access(nearest.c_str(), W_OK | X_OK) != 0) return refuse(nearest + " is not writable");
  return absl::OkStatus();
}

}  // namespace

std::string DefaultRunDirectory(const std::string& name, absl::Time now) {
  const std::string time = absl::FormatTime("%Y-%m-%d_%H-%M-%S_", now, absl::LocalTimeZone());
  return JoinPath(kRunsFolder, time + SafeFolderName(name));
}

absl::StatusOr<std::string> FindFreeDirectory(const std::string& wanted, bool may_rename) {
  const Waiting waiting(kFileSystemAt, wanted);
  std::string path = wanted;
  for (int suffix = 2; may_rename && IsInUse(path); ++suffix) {
    path = absl::StrCat(wanted, "_", suffix);
  }
  RETURN_IF_ERROR(CheckCanCreate(path));
  if (!IsInUse(path)) return path;
  return Invalid(
      "the run directory ", path, " is not empty; choose another",
      RunFiles(path).WasSubmitted() ? ", or go on with: seedbed resume " + ShellQuote(path) : "");
}

absl::Status LayOutFolders(const Draft& draft) {
  const pb::RunSpec& spec = draft.spec;
  const Roster roster(spec);
  Waiting waiting("the tasks' folders to be made");
  for (int id = 0; id < roster.size(); ++id, waiting.Advance(roster.size())) {
    RETURN_IF_ERROR(CheckNotInterrupted());
    const TaskPlace task(spec, roster[id]);
    RETURN_IF_ERROR(MakeDirectories(task.Dir()));
    if (task.index == 0) RETURN_IF_ERROR(MakeDirectories(LogsDir(task.VariantDir())));
  }
  for (int i = 0; i < std::ssize(draft.configs); ++i) {
    if (draft.configs[i].empty()) continue;
    RETURN_IF_ERROR(WriteFileAtomically(
        VariantConfigPath(JoinPath(spec.dir(), spec.variants(i).folder())), draft.configs[i]));
  }
  return absl::OkStatus();
}

absl::Status LayOutTasks(const Draft& draft) {
  RETURN_IF_ERROR(LayOutFolders(draft));
  return RunWriter(draft.spec.dir()).SavePlan(draft.spec, Roster(draft.spec));
}

absl::Status NewRunDirectory::Create(const Draft& draft) {
  return WithInterruptsHeld([&] {
    absl::Status status = Fill(draft);
    if (status.ok()) status = CheckNotInterrupted();
    if (!status.ok()) Undo();
    return status;
  });
}

void NewRunDirectory::Keep() {
  claimed_.clear();
  made_.clear();
}

absl::Status NewRunDirectory::Fill(const Draft& draft) {
  const pb::RunSpec& spec = draft.spec;
  RETURN_IF_ERROR(MakeAndRemember(spec.dir()));
  if (const std::string runs = AbsolutePath(kRunsFolder);
      runs != spec.dir() && std::ranges::count(made_, runs) > 0 && InGitRepository(DirName(runs))) {
    WriteFileAtomically(JoinPath(runs, kIgnoreFile), kIgnoreRules).IgnoreError();
  }
  // The claim succeeds for only one of the launches that found the directory free.
  if (mkdir(JoinPath(spec.dir(), kPrivateFolder).c_str(), 0777) != 0) {
    if (errno != EEXIST && errno != ENOENT) return ErrnoError("write in", spec.dir());
    return absl::AbortedError("another run has just taken the directory " + spec.dir());
  }
  claimed_ = spec.dir();

  RETURN_IF_ERROR(LayOutTasks(draft));
  if (!draft.snapshot) return absl::OkStatus();
  // A trainer cannot make `data/x` through a link that leads nowhere. Where this fails, the path
  // may yet exist on the workers.
  MakeAndRemember(spec.snapshot().data_src()).IgnoreError();
  return TakeSnapshot(draft, spec.working_dir());
}

absl::Status NewRunDirectory::MakeAndRemember(const std::string& path) {
  if (Exists(path)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeAndRemember(DirName(path)));
  RETURN_IF_ERROR(MakeDirectories(path));
  made_.push_back(path);
  return absl::OkStatus();
}

void NewRunDirectory::Undo() {
  if (!claimed_.empty()) {
    for (const std::string& name : ListDirectory(claimed_).value_or(std::vector<std::string>())) {
      if (name != kPrivateFolder) RemoveTree(JoinPath(claimed_, name)).IgnoreError();
    }
    // The claim is removed last, so that no other launch enters while the rest is being removed.
    RemoveTree(JoinPath(claimed_, kPrivateFolder)).IgnoreError();
  }
  for (; !made_.empty(); made_.pop_back()) {
    const std::string& dir = made_.back();
    const auto names = ListDirectory(dir);
    if (names.ok() && *names == std::vector<std::string>{kIgnoreFile}) {
      unlink(JoinPath(dir, kIgnoreFile).c_str());
    }
    rmdir(dir.c_str());
  }
  claimed_.clear();
}

}  // namespace seedbed::plan
