#include "cli/experiments/hub/files.h"

#include <sys/stat.h>

#include <utility>

#include "absl/strings/str_split.h"
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "coordinator/plan/paths.h"

namespace seedbed::hub {
namespace {

// The Hub refuses the last two.
bool IsPrivate(absl::string_view path) {
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    if (part == kPrivateFolder || part == ".git" || part == ".cache") return true;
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
      const std::string target = plan::RealPath(source);
      if (!plan::IsWithin(target, root) || IsPrivate(target.substr(root.size()))) {
        return LeaveOut(path, "it is a link out of the run");
      }
      if (S_ISDIR(info.st_mode) && (through_link || plan::IsWithin(source, target))) {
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
    if (wanted(path)) PrintWarning(absl::StrCat(Printable(path), " is left out: ", why));
    return absl::OkStatus();
  }

  std::string root;
  absl::FunctionRef<bool(const std::string&)> wanted;
  std::vector<File> files;
};

}  // namespace

absl::StatusOr<std::vector<File>> FindFiles(
    const std::string& root, absl::FunctionRef<bool(const std::string& path)> wanted) {
  Walk walk = {plan::RealPath(root), wanted};
  RETURN_IF_ERROR(walk.Descend("", false));
  return std::move(walk.files);
}

}  // namespace seedbed::hub
