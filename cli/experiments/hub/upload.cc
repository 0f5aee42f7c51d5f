#include "cli/experiments/hub/upload.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/experiments/python.h"
#include "cli/terminal/print.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {

absl::string_view HubUploadScript();

namespace hub {
namespace {

constexpr char kDatasetsUrl[] = "https://huggingface.co/datasets/";
// The client has timeouts of its own, and checkpoints may take long.
constexpr int64_t kUploadTimeoutMs = int64_t{7} * 24 * 3600 * 1000;

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || absl::StrContains("_.-", c); }

// Whether the path leads into seedbed's own folder, or into one that the Hub refuses.
bool IsPrivate(absl::string_view path) {
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    if (absl::StartsWith(part, kPrivateFolder) || part == ".git" || part == ".cache") return true;
  }
  return false;
}

struct Walk {
  absl::Status Descend(const std::string& folder, bool through_link) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(JoinPath(root, folder)));
    for (const std::string& name : names) {
      if (!IsPrivate(name)) RETURN_IF_ERROR(Visit(JoinPath(folder, name), through_link));
    }
    return absl::OkStatus();
  }

  absl::Status Visit(const std::string& path, bool through_link) {
    std::string source = JoinPath(root, path);
    struct stat info;
    if (lstat(source.c_str(), &info) != 0) return absl::OkStatus();
    if (S_ISLNK(info.st_mode)) {
      if (stat(source.c_str(), &info) != 0) return LeaveOut(path, "it is a broken link");
      const std::string target = RealPath(source);
      if (!IsWithin(target, root) || IsPrivate(target.substr(root.size()))) {
        return LeaveOut(path, "it is a link out of the run");
      }
      if (S_ISDIR(info.st_mode) && (through_link || IsWithin(source, target))) {
        return LeaveOut(path, "it is a link that may lead in a circle");
      }
      source = target;
      through_link = true;
    }
    if (S_ISDIR(info.st_mode)) return Descend(path, through_link);
    if (Printable(path) != path) return LeaveOut(path, "its name is not plain UTF-8 text");
    if (S_ISREG(info.st_mode) && wanted(path)) files.push_back({path, std::move(source)});
    return absl::OkStatus();
  }

  absl::Status LeaveOut(const std::string& path, const char* why) const {
    if (wanted(path)) PrintWarning(Printable(path), " is left out: ", why);
    return absl::OkStatus();
  }

  std::string root;
  absl::FunctionRef<bool(const std::string&)> wanted;
  std::vector<File> files;
};

}  // namespace

absl::StatusOr<std::vector<File>> FindFiles(
    const std::string& root, absl::FunctionRef<bool(const std::string& path)> wanted) {
  Walk walk = {RealPath(root), wanted};
  RETURN_IF_ERROR(walk.Descend("", false));
  return std::move(walk.files);
}

bool IsPlainName(absl::string_view name) {
  return !name.empty() && name.size() <= 96 && name[0] != '.' && name[0] != '-' &&
         std::all_of(name.begin(), name.end(), IsNameCharacter);
}

absl::Status CheckRepo(const std::string& repo) {
  const std::vector<absl::string_view> parts = absl::StrSplit(repo, '/');
  if (parts.size() == 2 && std::ranges::all_of(parts, IsPlainName)) return absl::OkStatus();
  return Invalid("'", Printable(repo),
                 "' is not a repository; write ORG/NAME, each of letters, digits and _ . -");
}

std::string FileUrl(const std::string& repo, const std::string& path, const std::string& revision) {
  std::string url = absl::StrCat(kDatasetsUrl, repo, "/resolve/", revision, "/");
  for (const char c : path) {
    if (IsNameCharacter(c) || c == '/') {
      url += c;
    } else {
      absl::StrAppendFormat(&url, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return url;
}

std::string RepoOfFileUrl(absl::string_view url) {
  url = absl::StripPrefix(url, kDatasetsUrl);
  return std::string(url.substr(0, url.find('/', url.find('/') + 1)));
}

absl::StatusOr<Receipt> Upload(const std::string& python, const Commit& commit) {
  Json::Array files;
  for (const File& file : commit.files) {
    files.emplace_back(
        Json::Object{{"path", file.path_in_repo}, {"source", file.source}, {"text", file.text}});
  }
  const Json request = Json::Object{{"repo", commit.repo},
                                    {"message", commit.message},
                                    {"files", std::move(files)},
                                    {"pull_request", commit.pull_request},
                                    {"private", !commit.make_public}};
  const absl::StatusOr<Json> reply =
      AskPython(python, HubUploadScript(), request, kUploadTimeoutMs);
  RETURN_IF_ERROR(Annotate(reply.status(), "cannot upload to " + commit.repo));
  Receipt receipt = {.commit_url = Printable((*reply)["commit_url"].as_string()),
                     .pull_request_url = Printable((*reply)["pull_request_url"].as_string())};
  const std::string& url = receipt.pull_request_url;
  if (int number = 0; absl::SimpleAtoi(url.substr(url.rfind('/') + 1), &number)) {
    receipt.pull_request_number = number;
  }
  return receipt;
}

}  // namespace hub
}  // namespace seedbed
