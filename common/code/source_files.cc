#include "common/code/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/os/file_system.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

// docs/code.md states these limits.
constexpr int64_t kMaxSourceFileBytes = 1 << 20;
constexpr size_t kMaxUntrackedSources = 5000;
constexpr size_t kMaxEntriesSearched = 20'000;

constexpr const char* kProgramEndings[] = {".py", ".pyx", ".sh", ".bash", ".c",  ".cc",  ".cpp",
                                           ".cu", ".cuh", ".h",  ".hpp",  ".jl", ".R",   ".lua",
                                           ".rs", ".go",  ".js", ".ts",   ".m",  ".java"};
constexpr const char* kConfigEndings[] = {".yaml", ".yml", ".toml",   ".gin",
                                          ".cfg",  ".ini", ".jsonnet"};
constexpr const char* kConfigFolders[] = {"conf", "config", "configs", "cfg", "cfgs"};
// At any depth.
constexpr const char* kInstalledFolders[] = {"__pycache__", "node_modules", "site-packages"};
constexpr const char* kLoggerFolders[] = {"wandb", "mlruns", "multirun", "lightning_logs"};
// Only at the top, since packages have folders of these names too.
constexpr const char* kOutputFolders[] = {"runs",    "outputs", "output",
                                          "results", "logs",    "checkpoints"};
constexpr const char* kBulkFolders[] = {"data", "build"};

bool EndsWithOneOf(absl::string_view path, std::span<const char* const> endings) {
  return std::ranges::any_of(endings, [&](const char* it) { return absl::EndsWith(path, it); });
}

bool IsOneOf(absl::string_view name, std::span<const char* const> names) {
  return std::ranges::any_of(names, [&](const char* it) { return name == it; });
}

// Empty for a file at the top.
std::string TopFolderOf(const std::string& path) {
  return absl::StrContains(path, '/') ? path.substr(0, path.find('/')) : "";
}

class SourceFilter {
 public:
  explicit SourceFilter(std::string root) : root_(std::move(root)) {}

  // Whether `folder` is, or is in, one that holds outputs, a run or an installed Python.
  bool IsForeign(const std::string& folder) {
    if (folder == ".") return false;
    if (const auto known = foreign_.find(folder); known != foreign_.end()) return known->second;
    const std::string name = BaseName(folder);
    const auto holds = [&](const char* mark) { return Exists(JoinPath(root_, folder, mark)); };
    const bool foreign = name[0] == '.' || IsOneOf(name, kInstalledFolders) ||
                         IsOneOf(name, kLoggerFolders) || IsOneOf(folder, kOutputFolders) ||
                         (IsOneOf(folder, kBulkFolders) && !holds("__init__.py")) ||
                         IsForeign(DirName(folder)) || holds(kPrivateFolder) ||
                         holds("pyvenv.cfg") || holds("conda-meta");
    return foreign_[folder] = foreign;
  }

  // Trainers write configs too, so one counts only at the top, in a folder named for configs, or
  // under one of `homes`.
  absl::StatusOr<std::vector<std::string>> Choose(std::vector<std::string> paths,
                                                  const std::set<std::string>& homes) {
    std::erase_if(paths, [&](const std::string& path) {
      const std::string top = TopFolderOf(path);
      const bool among_configs = IsOneOf(top, kConfigFolders);
      const bool is_config = EndsWithOneOf(path, kConfigEndings) &&
                             (top.empty() || among_configs || homes.contains(top));
      const bool is_json_config =
          absl::EndsWith(path, ".json") &&
          (among_configs || (top.empty() && absl::StrContains(path, "config")));
      const bool named = is_config || is_json_config || EndsWithOneOf(path, kProgramEndings);
      const bool may_be_script = !absl::StrContains(BaseName(path), '.');
      if (!(named || may_be_script) || NamesEnvFile(path) || IsForeign(DirName(path))) return true;
      struct stat info;
      return stat(JoinPath(root_, path).c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
             info.st_size > kMaxSourceFileBytes || !(named || (info.st_mode & S_IXUSR) != 0);
    });
    if (paths.size() <= kMaxUntrackedSources) return paths;
    return Invalid(root_, " has more than ", kMaxUntrackedSources,
                   " source files that git neither tracks nor ignores");
  }

 private:
  const std::string root_;
  std::map<std::string, bool> foreign_;
};

}  // namespace

bool NamesSource(absl::string_view path) {
  return EndsWithOneOf(path, kProgramEndings) || EndsWithOneOf(path, kConfigEndings);
}

bool NamesEnvFile(absl::string_view path) {
  return absl::EndsWith(path, ".env") || absl::StartsWith(BaseName(path), ".env.");
}

bool NamesOutputFolder(absl::string_view name) {
  return IsOneOf(name, kOutputFolders) || IsOneOf(name, kLoggerFolders);
}

std::string ProjectOf(const pb::Command& command, const std::string& working_dir) {
  const std::string here = RealPath(working_dir);
  std::string top = here;
  while (top != "/" && !Exists(JoinPath(top, ".git"))) top = DirName(top);
  if (top == "/") top = here;
  std::string project = working_dir;
  for (const std::string& word : command.args()) {
    if (!EndsWithOneOf(word, kProgramEndings) || !Exists(JoinPath(here, word))) continue;
    const std::string script = AbsolutePath(JoinPath(here, word));
    if (IsWithin(script, top) || IsWithin(RealPath(script), top)) return working_dir;
    if (!absl::StrContains(script, "-packages/")) project = DirName(script);
  }
  return project;
}

absl::StatusOr<std::vector<std::string>> NewSourceFiles(const GitRepository& repository,
                                                        std::set<std::string> tracked) {
  // The filter would drop these too, but only after git had listed all that is in them.
  std::vector<std::string> args = {"ls-files", "-z", "--others", "--exclude-standard",
                                   "--exclude=.*/"};
  for (const char* name : kInstalledFolders) args.push_back(absl::StrCat("--exclude=", name, "/"));
  for (const char* name : kLoggerFolders) args.push_back(absl::StrCat("--exclude=", name, "/"));
  if (!Exists(JoinPath(repository.root(), "data/__init__.py")))
    args.emplace_back("--exclude=/data/");
  for (const char* name : kOutputFolders) args.push_back(absl::StrCat("--exclude=/", name, "/"));
  ASSIGN_OR_RETURN(std::vector<std::string> paths, repository.List(std::move(args)));
  for (const std::string& path : paths) {
    if (BaseName(path) == "__init__.py") tracked.insert(TopFolderOf(path));
  }
  return SourceFilter(repository.root()).Choose(std::move(paths), tracked);
}

absl::StatusOr<std::vector<std::string>> SourceFilesIn(const std::string& root) {
  SourceFilter filter(root);
  std::vector<std::string> paths;
  std::set<std::string> homes;
  size_t searched = 0;
  for (std::vector<std::string> folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const FileSystem::Entry& entry : FileSystem::Real()
                                              .List(JoinPath(root, folder), kMaxEntriesSearched + 1)
                                              .value_or(std::vector<FileSystem::Entry>())) {
      if (++searched > kMaxEntriesSearched) {
        return Invalid(root, " is in no git repository, and holds more than ", kMaxEntriesSearched,
                       " files");
      }
      std::string path = JoinPath(folder, entry.name);
      if (EndsWithOneOf(path, kProgramEndings)) homes.insert(TopFolderOf(path));
      if (!entry.is_folder) {
        paths.push_back(std::move(path));
      } else if (!filter.IsForeign(path)) {
        folders.push_back(std::move(path));
      }
    }
  }
  return filter.Choose(std::move(paths), homes);
}

}  // namespace seedbed
