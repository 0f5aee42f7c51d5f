#include "common/code/repository.h"

#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"

namespace seedbed {
namespace {

constexpr int64_t kGitTimeoutMs = 60'000;
constexpr size_t kSha256Digits = 64;

// Under one of git's own hooks, these would lead every call to the hook's repository.
bool ChoosesRepository(const std::string& entry) {
  return absl::StartsWith(entry, "GIT_DIR=") || absl::StartsWith(entry, "GIT_WORK_TREE=") ||
         absl::StartsWith(entry, "GIT_INDEX_FILE=");
}

}  // namespace

bool InGitRepository(const std::string& dir) {
  return Exists(JoinPath(dir, ".git")) || (dir != DirName(dir) && InGitRepository(DirName(dir)));
}

absl::StatusOr<std::optional<GitRepository>> GitRepository::Around(const std::string& dir) {
  if (Exists(JoinPath(dir, ".git"))) return GitRepository(RealPath(dir));
  if (!InGitRepository(dir)) return std::nullopt;
  ASSIGN_OR_RETURN(std::string root, GitRepository(dir).Line({"rev-parse", "--show-toplevel"}));
  GitRepository repository(std::move(root));
  if (repository.Run({"check-ignore", "--quiet", RealPath(dir)}).ok()) return std::nullopt;
  return repository;
}

absl::StatusOr<std::string> GitRepository::Run(std::vector<std::string> args,
                                               absl::string_view input) const {
  args.insert(args.begin(), {"git", "--no-optional-locks"});
  Environment environment = CurrentEnvironment();
  std::erase_if(environment, ChoosesRepository);
  ASSIGN_OR_RETURN(ProcessResult result,
                   RunProcess({std::move(args), environment, root_}, kGitTimeoutMs, input));
  if (result.exit_code == 0) return std::move(result.out);
  return Invalid("git says: ", Printable(result.err.substr(0, result.err.find('\n'))));
}

absl::StatusOr<std::string> GitRepository::Line(std::vector<std::string> args) const {
  ASSIGN_OR_RETURN(const std::string output, Run(std::move(args)));
  return output.substr(0, output.find('\n'));
}

absl::StatusOr<std::vector<std::string>> GitRepository::List(std::vector<std::string> args) const {
  ASSIGN_OR_RETURN(const std::string output, Run(std::move(args)));
  return std::vector<std::string>(absl::StrSplit(output, '\0', absl::SkipEmpty()));
}

// Not `git clone --shared`, which copies every object of a shallow repository.
absl::StatusOr<GitRepository> GitRepository::Lend(const std::string& dir, const std::string& commit,
                                                  const std::string& branch) const {
  ASSIGN_OR_RETURN(const std::string common_dir, Line({"rev-parse", "--git-common-dir"}));
  const std::string lender = JoinPath(root_, common_dir);
  ASSIGN_OR_RETURN(std::string refs,
                   Run({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}));
  if (!branch.empty()) refs = absl::StrCat(commit, " refs/heads/", branch, "\n", refs);
  const std::string git_dir = JoinPath(dir, ".git");
  RETURN_IF_ERROR(MakeDirectories(JoinPath(git_dir, "objects/info")));
  RETURN_IF_ERROR(MakeDirectories(JoinPath(git_dir, "refs")));
  const std::pair<const char*, std::string> files[] = {
      {"HEAD", (branch.empty() ? commit : "ref: refs/heads/" + branch) + "\n"},
      {"packed-refs", refs},
      {"objects/info/alternates", JoinPath(lender, "objects") + "\n"},
      {"shallow", ReadFile(JoinPath(lender, "shallow")).value_or("")},
      {"config", commit.size() == kSha256Digits
                     ? "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
                     : ""}};
  for (const auto& [name, text] : files) {
    if (!text.empty()) RETURN_IF_ERROR(WriteFileAtomically(JoinPath(git_dir, name), text));
  }
  GitRepository borrower(dir);
  if (const std::string large_files = JoinPath(lender, "lfs"); Exists(large_files)) {
    RETURN_IF_ERROR(borrower.Run({"config", "lfs.storage", large_files}).status());
  }
  RETURN_IF_ERROR(borrower.Run({"read-tree", commit}).status());
  return borrower;
}

}  // namespace seedbed
