#include "common/transfer/territory.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// Whether it only goes down, by names that a file can have.
bool IsPlainPath(absl::string_view path) {
  if (path.size() >= PATH_MAX || absl::StrContains(path, '\0')) return false;
  for (const absl::string_view name : absl::StrSplit(path, '/')) {
    if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX) return false;
  }
  return true;
}

// A link may first go up, and then only down. A `..` after a name could not be judged from the
// text, since that name may be another link.
bool StaysIn(absl::string_view folder, absl::string_view link, absl::string_view target) {
  const absl::string_view below = link.substr(folder.empty() ? 0 : folder.size() + 1);
  int64_t depth = std::ranges::count(below, '/');
  while (absl::ConsumePrefix(&target, "../")) --depth;
  if (target == "..") return depth > 0;
  return depth >= 0 && (target == "." || IsPlainPath(target));
}

class Surveyor {
 public:
  Surveyor(const Territory& territory, std::vector<std::string>* left_out)
      : territory_(territory), left_out_(left_out) {}

  absl::Status Add(const std::string& path, Inventory* found) const {
    const std::string whole = JoinPath(territory_.root, path);
    struct stat info;
    if (lstat(whole.c_str(), &info) != 0) {
      return errno == ENOENT || errno == ENOTDIR ? absl::OkStatus() : ErrnoError("read", whole);
    }
    const bool inside = LiesIn(path, territory_.folder);
    if (S_ISREG(info.st_mode) || (S_ISDIR(info.st_mode) && inside)) {
      (*found)[path] = EntryOf(path, info);
    } else if (pb::Entry link = LinkAt(path);
               S_ISLNK(info.st_mode) && territory_.Admit(link).ok()) {
      (*found)[path] = std::move(link);
    } else if (left_out_ != nullptr) {
      left_out_->push_back(path);
    }
    if (!S_ISDIR(info.st_mode) || !inside) return absl::OkStatus();
    const absl::StatusOr<std::vector<std::string>> names = ListDirectory(whole);
    if (!names.ok()) return absl::IsNotFound(names.status()) ? absl::OkStatus() : names.status();
    for (const std::string& name : *names) RETURN_IF_ERROR(Add(JoinPath(path, name), found));
    return absl::OkStatus();
  }

 private:
  // With a target that holds wherever the root lies.
  pb::Entry LinkAt(const std::string& path) const {
    const std::string parent = DirName(JoinPath(territory_.root, path));
    std::error_code ignored;
    const std::string target =
        std::filesystem::read_symlink(JoinPath(territory_.root, path), ignored);
    pb::Entry link;
    link.set_path(path);
    link.set_kind(pb::Entry::KIND_LINK);
    link.set_target(target);
    if (territory_.Admit(link).ok()) return link;
    const std::string real = std::filesystem::weakly_canonical(JoinPath(parent, target), ignored);
    link.set_target(RelativePath(AbsolutePath(real), RealPath(parent)));
    return link;
  }

  const Territory& territory_;
  std::vector<std::string>* const left_out_;
};

}  // namespace

bool IsSameEntry(const pb::Entry& a, const pb::Entry& b) {
  return a.kind() == b.kind() && a.bytes() == b.bytes() && a.modified_ns() == b.modified_ns() &&
         a.mode() == b.mode() && a.target() == b.target();
}

pb::Entry EntryOf(std::string path, const struct stat& info) {
  pb::Entry entry;
  entry.set_path(std::move(path));
  if (S_ISDIR(info.st_mode)) {
    entry.set_kind(pb::Entry::KIND_FOLDER);
    return entry;
  }
  entry.set_bytes(info.st_size);
  entry.set_modified_ns((info.st_mtim.tv_sec * int64_t{1'000'000'000}) + info.st_mtim.tv_nsec);
  entry.set_mode(static_cast<int>((info.st_mode & 0777) | 0600));
  return entry;
}

bool LiesIn(absl::string_view path, absl::string_view folder) {
  return folder.empty() || IsWithin(path, folder);
}

Territory Territory::OfPart(const TaskPlace& task, int node_rank) {
  Territory territory = {.root = std::string(task.run_dir)};
  const TaskFiles files = task.Files();
  territory.folder = RelativePath(files.dir, territory.root);
  for (const std::string& path : {files.stdout_path, files.stderr_path, task.ConfigPath()}) {
    territory.files.push_back(RelativePath(PathForNode(node_rank, path), territory.root));
  }
  return territory;
}

absl::Status Territory::Admit(const pb::Entry& entry) const {
  const std::string& path = entry.path();
  const auto refuse = [&](const auto&... why) { return Invalid(Printable(path), why...); };
  if (!IsPlainPath(path)) return refuse(" is not a plain path");
  const bool may_be_there = path == folder
                                ? entry.kind() == pb::Entry::KIND_FOLDER
                                : LiesIn(path, folder) || (entry.kind() == pb::Entry::KIND_FILE &&
                                                           std::ranges::count(files, path) > 0);
  if (!may_be_there || !pb::Entry::Kind_IsValid(entry.kind())) {
    return refuse(" is not among the task's own files");
  }
  if (entry.kind() == pb::Entry::KIND_LINK && !StaysIn(folder, path, entry.target())) {
    return refuse(" is a link that leads out of the task's folder");
  }
  if (entry.bytes() < 0 || entry.bytes() > kMostFileBytes) {
    return refuse(" is larger than ", FormatBytes(kMostFileBytes),
                  "; --leave keeps it from travelling");
  }
  return absl::OkStatus();
}

absl::StatusOr<Inventory> Territory::Survey(std::vector<std::string>* left_out) const {
  Inventory found;
  const Surveyor surveyor(*this, left_out);
  RETURN_IF_ERROR(surveyor.Add(folder, &found));
  for (const std::string& file : files) RETURN_IF_ERROR(surveyor.Add(file, &found));
  return found;
}

}  // namespace seedbed
