#include "worker/trainer/relocation.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {

absl::string_view SnapshotImportsScript();

namespace {

using Folders = std::vector<std::string>;

Folders SearchPath(const Environment& environment, const char* name) {
  const std::string value = GetEnv(environment, name).value_or("");
  return value.empty() ? Folders() : Folders(absl::StrSplit(value, ':'));
}

void SetSearchPath(const char* name, const Folders& folders, Environment* environment) {
  if (!folders.empty()) SetEnv(environment, name, absl::StrJoin(folders, ":"));
}

// What the snapshot only links to, such as a virtual environment, keeps its own path.
std::string CopyOf(const std::string& folder, const pb::Launch& launch) {
  if (!IsWithin(folder, launch.snapshot().source())) return folder;
  const std::string relative = RelativePath(folder, launch.snapshot().source());
  const std::string copy = AbsolutePath(JoinPath(launch.working_dir(), relative));
  const bool copied = IsDirectory(copy) && IsWithin(RealPath(copy), RealPath(launch.working_dir()));
  return copied && !Exists(JoinPath(DirName(folder), "pyvenv.cfg")) ? copy : folder;
}

}  // namespace

void AnchorPaths(const std::string& working_dir, std::vector<std::string>* args) {
  for (size_t i = 0; i < args->size(); ++i) {
    std::string& word = (*args)[i];
    const size_t start = i == 0 ? 0 : word.find('=') + 1;
    const std::string path = word.substr(start);
    const std::string whole = JoinPath(working_dir, path);
    // This means wherever the seed starts.
    if (AbsolutePath(whole) == working_dir) continue;
    const bool has_slash = absl::StrContains(path, '/');
    const bool may_be_file = i == 1 || (i > 0 && absl::StrContains(path, '.'));
    if ((has_slash || (may_be_file && !IsDirectory(whole))) && Exists(whole)) {
      word.replace(start, path.size(), whole);
    }
  }
}

void AnchorPythonPath(const std::string& working_dir, const std::vector<std::string>& args,
                      Environment* environment) {
  Folders folders = SearchPath(*environment, "PYTHONPATH");
  for (std::string& folder : folders) folder = AbsolutePath(JoinPath(working_dir, folder));
  if (std::ranges::count(args, "-m") > 0) folders.insert(folders.begin(), working_dir);
  SetSearchPath("PYTHONPATH", folders, environment);
}

absl::Status LeadIntoSnapshot(const pb::Launch& launch, Environment* environment) {
  const std::string hook_dir = PythonHookDir(launch.run_dir());
  if (const std::string hook = JoinPath(hook_dir, "sitecustomize.py"); !Exists(hook)) {
    RETURN_IF_ERROR(MakeDirectories(hook_dir));
    RETURN_IF_ERROR(WriteFileAtomically(hook, SnapshotImportsScript()));
  }
  SetEnv(environment, "SEEDBED_SNAPSHOT_SOURCE", launch.snapshot().source());
  Folders programs = SearchPath(*environment, "PATH");
  for (std::string& folder : programs) folder = CopyOf(folder, launch);
  SetSearchPath("PATH", programs, environment);
  Folders modules = SearchPath(*environment, "PYTHONPATH");
  for (std::string& folder : modules) folder = CopyOf(folder, launch);
  modules.insert(modules.begin(), hook_dir);
  SetSearchPath("PYTHONPATH", modules, environment);
  return absl::OkStatus();
}

}  // namespace seedbed
