#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

// Whether the absolute `dir`, or a folder above it, has a `.git`. Starts no process.
bool InGitRepository(const std::string& dir);

// A git work tree. Only Lend writes anything, and nothing in this one.
class GitRepository {
 public:
  // The one that holds the absolute `dir`. None if there is none, or if it ignores `dir`.
  static absl::StatusOr<std::optional<GitRepository>> Around(const std::string& dir);

  explicit GitRepository(std::string root) : root_(std::move(root)) {}

  // The top of the work tree.
  const std::string& root() const { return root_; }

  // The output of `git ARGS` there. A failure's message is git's.
  absl::StatusOr<std::string> Run(std::vector<std::string> args,
                                  absl::string_view input = "") const;
  // Its first line.
  absl::StatusOr<std::string> Line(std::vector<std::string> args) const;
  // Its parts, for ARGS with -z.
  absl::StatusOr<std::vector<std::string>> List(std::vector<std::string> args) const;

  // Makes `dir` a repository that stays at `commit`, on `branch` unless that is empty. It borrows
  // this one's objects and has its tags. No file is checked out.
  absl::StatusOr<GitRepository> Lend(const std::string& dir, const std::string& commit,
                                     const std::string& branch) const;

 private:
  std::string root_;
};

}  // namespace seedbed
