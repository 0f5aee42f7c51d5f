#include "coordinator/plan/git.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/repository.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"

namespace seedbed::plan {
namespace {

constexpr int64_t kGitStatusTimeoutMs = 2000;
constexpr int64_t kGitListTimeoutMs = 60'000;

// Reads `git status --porcelain=v2 --branch`: headers, then a line for each changed file.
std::optional<v1::Git> ParseGitStatus(absl::string_view text) {
  v1::Git git;
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&line, "# branch.oid ")) {
      if (line != "(initial)") git.set_commit(ValidUtf8(line));
    } else if (absl::ConsumePrefix(&line, "# branch.head ")) {
      if (line != "(detached)") git.set_ref(ValidUtf8(line));
    } else if (line[0] != '#') {
      git.set_dirty(true);
    }
  }
  if (git.commit().empty()) return std::nullopt;
  return git;
}

// The commit and branch alone, which cost nothing however large the tree is.
std::optional<v1::Git> UncheckedHead(const std::string& dir) {
  const absl::StatusOr<ProcessResult> result =
      RunProcess({.args = {"git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"}, .working_dir = dir},
                 kGitStatusTimeoutMs);
  if (!result.ok() || result->exit_code != 0) return std::nullopt;
  const std::pair<std::string, std::string> lines = absl::StrSplit(result->out, '\n');
  v1::Git git;
  git.set_commit(ValidUtf8(lines.first));
  if (lines.second != "HEAD") git.set_ref(ValidUtf8(lines.second));
  git.set_dirty(true);
  return git;
}

}  // namespace

absl::StatusOr<std::set<std::string>> GitIgnoredPaths(const std::string& dir) {
  const auto git = [&](std::vector<std::string> args) {
    return RunProcess({.args = std::move(args), .working_dir = dir}, kGitListTimeoutMs);
  };
  std::set<std::string> paths;
  if (!Exists(JoinPath(dir, ".git"))) {
    ASSIGN_OR_RETURN(const ProcessResult self, git({"git", "check-ignore", "--quiet", dir}));
    if (self.exit_code == 0) return paths;
  }
  // The rules that NewRunDirectory writes must not make all of runs/ count as ignored, since a
  // trainer's own ./runs would then lead out of its snapshot.
  ASSIGN_OR_RETURN(const ProcessResult listed,
                   git({"git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard",
                        "--exclude=!**/runs/.gitignore", "--directory"}));
  if (listed.exit_code != 0) {
    return Invalid(Printable(listed.err.substr(0, listed.err.find('\n'))));
  }
  for (const absl::string_view path : absl::StrSplit(listed.out, '\0', absl::SkipEmpty())) {
    paths.emplace(absl::StripSuffix(path, "/"));
  }
  return paths;
}

GitProbe::GitProbe(std::string dir) : dir_(std::move(dir)), started_at_ms_(SteadyMs()) {
  int ends[2];
  if (!InGitRepository(dir_) || pipe2(ends, O_CLOEXEC) != 0) return;
  output_.Reset(ends[0]);
  const Fd theirs(ends[1]);
  const ProcessSpec status = {.args = {"git", "--no-optional-locks", "status", "--porcelain=v2",
                                       "--branch", "--no-ahead-behind", "--untracked-files=no"},
                              .working_dir = dir_};
  pid_ = Spawn(status, -1, theirs.get(), -1).value_or(0);
}

GitProbe::~GitProbe() { Dismiss(); }

void GitProbe::Record(v1::RunSpec* spec) {
  if (pid_ == 0) return;
  std::optional<v1::Git> facts;
  pollfd ready = {.fd = output_.get(), .events = POLLIN};
  if (poll(&ready, 1, MsUntil(started_at_ms_ + kGitStatusTimeoutMs)) > 0) {
    // git prints only after checking every file, so the first block of its output is enough.
    char block[4096];
    const ssize_t count = read(output_.get(), block, sizeof(block));
    facts = ParseGitStatus(absl::string_view(block, std::max<ssize_t>(count, 0)));
  } else {
    facts = UncheckedHead(dir_);
  }
  Dismiss();
  if (facts) *spec->mutable_git() = *std::move(facts);
}

void GitProbe::Dismiss() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

}  // namespace seedbed::plan
