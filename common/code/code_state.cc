#include "common/code/code_state.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/code/digest.h"
#include "common/code/repository.h"
#include "common/code/source_files.h"
#include "common/os/file_system.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

constexpr size_t kCodeIdDigits = 16;
// docs/code.md states this limit.
constexpr int64_t kMaxPatchedBytes = int64_t{64} << 20;

bool CountsAsCode(const std::string& path) {
  if (NamesEnvFile(path)) return false;
  if (NamesOutputFolder(path.substr(0, path.find('/')))) return NamesSource(path);
  return !absl::EndsWith(path, ".md") && !absl::EndsWith(path, ".rst") &&
         !absl::EndsWith(path, ".log");
}

// As git would have it, or nothing if it is gone. A submodule has its own code's id.
absl::StatusOr<std::optional<std::string>> DigestOfEntry(const std::string& path) {
  struct stat info;
  if (lstat(path.c_str(), &info) != 0) return std::nullopt;
  std::error_code ignored;
  if (S_ISLNK(info.st_mode)) return DigestOf(std::filesystem::read_symlink(path, ignored).native());
  if (!S_ISDIR(info.st_mode)) return DigestOfFile(path);
  if (!Exists(JoinPath(path, ".git"))) return std::nullopt;
  ASSIGN_OR_RETURN(const CodeState submodule, ReadCodeState(path));
  return submodule.code.id();
}

absl::Status ReadFromDisk(const std::vector<std::string>& paths, CodeState* state) {
  for (const std::string& path : paths) {
    state->files.erase(path);
    if (!CountsAsCode(path)) continue;
    ASSIGN_OR_RETURN(const std::optional<std::string> digest,
                     DigestOfEntry(JoinPath(state->root, path)));
    if (digest) state->files[path] = *digest;
  }
  return absl::OkStatus();
}

// The entries whose digests in the index cannot be trusted.
struct Unvouched {
  std::vector<std::string> submodules;
  // Git has been told not to look at them.
  std::vector<std::string> unwatched;
};

// Takes the digests that git has already.
absl::StatusOr<Unvouched> ReadIndex(const GitRepository& repository, Manifest* files) {
  Unvouched unvouched;
  ASSIGN_OR_RETURN(const std::string listing, repository.Run({"ls-files", "-z", "--stage", "-v"}));
  // TAG MODE DIGEST STAGE<tab>PATH
  for (const absl::string_view entry : absl::StrSplit(listing, '\0', absl::SkipEmpty())) {
    const size_t digest = entry.find(' ', 2) + 1;
    std::string path(entry.substr(entry.find('\t') + 1));
    if (!CountsAsCode(path)) continue;
    if (absl::StartsWith(entry.substr(2), "160000")) {
      unvouched.submodules.push_back(path);
    } else if (absl::StrContains("hsS", entry[0]) && Exists(JoinPath(repository.root(), path))) {
      unvouched.unwatched.push_back(path);
    }
    files->emplace_hint(files->end(), std::move(path),
                        entry.substr(digest, entry.find(' ', digest) - digest));
  }
  return unvouched;
}

absl::Status ReadRepository(const GitRepository& repository, OnListed on_listed, CodeState* state) {
  state->root = repository.root();
  ASSIGN_OR_RETURN(state->git_dir, repository.Line({"rev-parse", "--absolute-git-dir"}));
  ASSIGN_OR_RETURN(const Unvouched unvouched, ReadIndex(repository, &state->files));
  std::vector<std::string> paths;
  std::set<std::string> tracked;
  for (const auto& [path, digest] : state->files) {
    paths.push_back(path);
    tracked.insert(path.substr(0, path.find('/')));
  }
  ASSIGN_OR_RETURN(state->untracked, NewSourceFiles(repository, std::move(tracked)));
  paths.insert(paths.end(), state->untracked.begin(), state->untracked.end());
  for (const std::string& submodule : unvouched.submodules) {
    const GitRepository inner(JoinPath(state->root, submodule));
    if (!Exists(JoinPath(inner.root(), ".git"))) continue;
    ASSIGN_OR_RETURN(const std::vector<std::string> own, inner.List({"ls-files", "-z"}));
    for (const std::string& path : own) paths.push_back(JoinPath(submodule, path));
  }
  on_listed(state->root, paths);

  // It fails until there is a first commit.
  state->code.set_commit(repository.Line({"rev-parse", "--verify", "-q", "HEAD"}).value_or(""));
  ASSIGN_OR_RETURN(const std::vector<std::string> changes,
                   repository.List({"status", "--porcelain", "-z", "--untracked-files=no",
                                    "--no-renames", "--ignore-submodules=untracked"}));
  for (const std::string& change : changes) {
    if (!NamesEnvFile(change.substr(3))) state->uncommitted.push_back(change.substr(3));
  }
  for (const std::string& path : unvouched.unwatched) {
    ASSIGN_OR_RETURN(const auto digest, DigestOfEntry(JoinPath(state->root, path)));
    if (digest != state->files[path]) state->uncommitted.push_back(path);
  }
  return ReadFromDisk(unvouched.submodules, state);
}

std::string PatchName(const char* side, const std::string& path) {
  const std::string name = absl::StrCat(side, "/", path);
  const std::string escaped = absl::StrReplaceAll(absl::CEscape(name), {{"\\'", "'"}});
  return escaped == name ? name : absl::StrCat("\"", escaped, "\"");
}

// Not `git diff --no-index`, which takes a process for each file, and needs git.
absl::Status AppendNewFile(const std::string& root, const std::string& path, std::string* patch) {
  const std::string whole = JoinPath(root, path);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(whole));
  absl::StrAppend(patch, "diff --git ", PatchName("a", path), " ", PatchName("b", path),
                  "\nnew file mode ", access(whole.c_str(), X_OK) == 0 ? "100755" : "100644", "\n");
  if (text.empty()) return absl::OkStatus();
  const std::vector<absl::string_view> lines = absl::StrSplit(absl::StripSuffix(text, "\n"), '\n');
  absl::StrAppend(patch, "--- /dev/null\n+++ ", PatchName("b", path), "\t\n@@ -0,0 +1,",
                  lines.size(), " @@\n");
  for (const absl::string_view line : lines) absl::StrAppend(patch, "+", line, "\n");
  if (text.back() != '\n') absl::StrAppend(patch, "\\ No newline at end of file\n");
  return absl::OkStatus();
}

}  // namespace

std::string SerializeManifest(const Manifest& files) {
  std::string bytes;
  for (const auto& [path, digest] : files) {
    absl::StrAppend(&bytes, digest, " ", path, absl::string_view("\0", 1));
  }
  return bytes;
}

Manifest ParseManifest(absl::string_view bytes) {
  Manifest files;
  for (const absl::string_view entry : absl::StrSplit(bytes, '\0', absl::SkipEmpty())) {
    std::pair<std::string, std::string> parts = absl::StrSplit(entry, absl::MaxSplits(' ', 1));
    files.emplace(std::move(parts.second), std::move(parts.first));
  }
  return files;
}

std::vector<std::string> DifferingFiles(const Manifest& a, const Manifest& b) {
  std::vector<std::pair<std::string, std::string>> entries;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(entries));
  std::vector<std::string> paths;
  for (auto& [path, digest] : entries) {
    if (paths.empty() || paths.back() != path) paths.push_back(std::move(path));
  }
  return paths;
}

absl::StatusOr<CodeState> ReadCodeState(const std::string& dir, OnListed on_listed) {
  CodeState state;
  ASSIGN_OR_RETURN(const std::optional<GitRepository> repository, GitRepository::Around(dir));
  if (repository) {
    RETURN_IF_ERROR(ReadRepository(*repository, on_listed, &state));
  } else {
    state.root = RealPath(dir);
    ASSIGN_OR_RETURN(state.untracked, SourceFilesIn(state.root));
    on_listed(state.root, state.untracked);
  }
  RETURN_IF_ERROR(ReadFromDisk(state.uncommitted, &state));
  // Unlike git's, these go by what a link leads to.
  for (const std::string& path : state.untracked) {
    ASSIGN_OR_RETURN(state.files[path], DigestOfFile(JoinPath(state.root, path)));
    state.uncommitted.push_back(path);
  }
  state.code.set_dirty(!state.uncommitted.empty());
  state.code.set_id(DigestOf(SerializeManifest(state.files)).substr(0, kCodeIdDigits));
  return state;
}

absl::StatusOr<CodeState> ReadCodeState(const std::string& dir) {
  return ReadCodeState(dir, [](const std::string&, const std::vector<std::string>&) {});
}

absl::StatusOr<std::string> ReadPatch(const CodeState& state) {
  int64_t bytes = 0;
  for (const std::string& path : state.uncommitted) {
    bytes += FileSystem::Real().StampOf(JoinPath(state.root, path)).bytes;
  }
  if (bytes > kMaxPatchedBytes) {
    return Invalid("the uncommitted files take ", FormatBytes(bytes), ", and the limit is ",
                   FormatBytes(kMaxPatchedBytes));
  }
  std::string patch;
  if (state.uncommitted.size() > state.untracked.size()) {
    const GitRepository repository(state.root);
    std::string base = state.code.commit();
    if (base.empty()) {
      ASSIGN_OR_RETURN(base, repository.Line({"hash-object", "-t", "tree", "/dev/null"}));
    }
    // Unlike `git diff`, this heeds none of the user's settings for display.
    ASSIGN_OR_RETURN(
        patch, repository.Run({"diff-index", "--patch", "--binary", "--ignore-submodules", base,
                               "--", ".", ":(exclude)*.env", ":(exclude,glob)**/.env.*"}));
  }
  for (const std::string& path : state.untracked) {
    RETURN_IF_ERROR(AppendNewFile(state.root, path, &patch));
  }
  return patch;
}

}  // namespace seedbed
