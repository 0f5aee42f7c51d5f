// Commits to data set repositories on the Hugging Face Hub, through the official client.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed::hub {

struct File {
  std::string path_in_repo;
  // Empty for a file that is given as `text`.
  std::string source;
  std::string text;
};

// The regular files under `root` whose relative paths are `wanted`, in order, with those as their
// paths in the repository. Nothing comes from .seedbed/, .git/ or .cache/, nor through a link that
// leads into those or out of `root`: a wanted link of that kind gets a warning.
absl::StatusOr<std::vector<File>> FindFiles(
    const std::string& root, absl::FunctionRef<bool(const std::string& path)> wanted);

// Whether `name` is up to 96 letters, digits and _ . - that start with none of the last two. Such a
// name is safe as one part of a path or a URL.
bool IsPlainName(absl::string_view name);
// ORG/NAME.
absl::Status CheckRepo(const std::string& repo);

std::string FileUrl(const std::string& repo, const std::string& path,
                    const std::string& revision = "main");
// The `repo` that FileUrl was given.
std::string RepoOfFileUrl(absl::string_view url);

struct Commit {
  std::string repo;
  std::string message;
  std::vector<File> files;
  // It joins the user's open pull request that has `message` as its title, or else opens one.
  bool pull_request = false;
  // Matters only if the repository has to be created.
  bool make_public = false;
};

struct Receipt {
  std::string commit_url;
  std::string pull_request_url;
  std::optional<int> pull_request_number;
};

// All the files arrive, or none. The token and the server are those that the client finds.
absl::StatusOr<Receipt> Upload(const std::string& python, const Commit& commit);

}  // namespace seedbed::hub
