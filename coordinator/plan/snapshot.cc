#include "coordinator/plan/snapshot.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/base/waiting.h"
#include "common/code/repository.h"
#include "common/code/source_files.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/interrupt.h"

namespace seedbed::plan {
namespace {

using Entry = Snapshot::Entry;

// docs/sweeps.md states these limits.
constexpr int64_t kMaxSnapshotBytes = int64_t{512} << 20;
constexpr size_t kMaxSnapshotEntries = 200'000;
constexpr char kSnapshotRemedy[] =
    "have git ignore what is not code, or move it under data/, or pass --no-snapshot";

Entry LinkEntry(std::string name, std::string target) {
  return {.name = std::move(name), .kind = Entry::Kind::kLink, .link_target = std::move(target)};
}

bool IsPythonPackage(const std::string& dir) { return Exists(JoinPath(dir, "__init__.py")); }

// Walks the source tree. All its paths are absolute, and free of links.
class Surveyor {
 public:
  Surveyor(std::string source, const std::string& data_src, const std::string& run_dir,
           std::vector<std::string>* warnings)
      : source_(std::move(source)),
        left_out_({JoinPath(source_, "data"), RealPath(run_dir), RealPath(SeedbedHome())}),
        linked_({RealPath(data_src)}),
        warnings_(warnings) {}

  absl::Status Fill(const std::string& dir, Entry* folder) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(dir));
    // A submodule has ignore rules of its own.
    if (dir == source_ ? InGitRepository(dir) : std::ranges::binary_search(names, ".git")) {
      LinkIgnored(dir);
    }
    for (const std::string& name : names) {
      const std::string path = JoinPath(dir, name);
      // Python takes cached bytecode for a source of the same size and second, edited or not.
      if (name == ".git" || name == "__pycache__" || left_out_.contains(path)) continue;
      listing_.Advance();
      if (++entries_ > kMaxSnapshotEntries) {
        return Invalid("a snapshot of ", source_, " would hold more than the limit of ",
                       kMaxSnapshotEntries, " files (reached in ", dir, "); ", kSnapshotRemedy);
      }
      ASSIGN_OR_RETURN(std::optional<Entry> entry, Describe(path, name));
      if (!entry) continue;
      folder->bytes += entry->bytes;
      folder->children.push_back(*std::move(entry));
    }
    return absl::OkStatus();
  }

  // For a package that lies among data: copies its source files, and links to all else.
  absl::StatusOr<Entry> DescribePackage(const std::string& dir) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(dir));
    Entry package = {.name = BaseName(dir)};
    for (const std::string& name : names) {
      const std::string path = JoinPath(dir, name);
      if (name == "__pycache__") continue;
      std::optional<Entry> entry = LinkEntry(name, path);
      if (NamesSource(name)) {
        ASSIGN_OR_RETURN(entry, Describe(path, name));
      } else if (IsPythonPackage(path) && RealPath(path) == path) {
        ASSIGN_OR_RETURN(entry, DescribePackage(path));
      }
      if (entry) package.children.push_back(*std::move(entry));
    }
    return package;
  }

 private:
  // A file that has vanished since it was listed gets no entry.
  absl::StatusOr<std::optional<Entry>> Describe(const std::string& path, const std::string& name) {
    struct stat info;
    if (lstat(path.c_str(), &info) != 0) return std::nullopt;
    if (linked_.contains(path)) return LinkEntry(name, path);
    if (S_ISLNK(info.st_mode)) return LinkEntry(name, LinkTarget(path));
    if (S_ISREG(info.st_mode) && access(path.c_str(), R_OK) == 0) {
      return Entry{.name = name, .kind = Entry::Kind::kFile, .bytes = info.st_size};
    }
    if (S_ISDIR(info.st_mode) && access(path.c_str(), R_OK | X_OK) == 0 &&
        !Exists(JoinPath(path, kPrivateFolder))) {
      Entry folder = {.name = name};
      RETURN_IF_ERROR(Fill(path, &folder));
      return folder;
    }
    return LinkEntry(name, path);
  }

  // A link within the source leads to the copy; one that leaves it, to where it did.
  std::string LinkTarget(const std::string& link) const {
    std::error_code ignored;
    const std::string target = std::filesystem::read_symlink(link, ignored);
    std::string reached = JoinPath(DirName(link), target);
    const std::string place = AbsolutePath(reached);
    if (!IsWithin(place, source_)) return reached;
    return RelativePath(place, DirName(link));
  }

  void LinkIgnored(const std::string& dir) {
    const absl::StatusOr<std::set<std::string>> ignored = GitIgnoredPaths(dir);
    if (!ignored.ok()) {
      warnings_->push_back(
          absl::StrCat("the snapshot copies all of ", dir,
                       ", since git could not say what it ignores: ", ignored.status().message()));
      return;
    }
    for (const std::string& path : *ignored) linked_.insert(JoinPath(dir, path));
  }

  const std::string source_;
  const std::set<std::string> left_out_;
  std::set<std::string> linked_;
  std::vector<std::string>* const warnings_;
  size_t entries_ = 0;
  Waiting listing_{"the snapshot's files to be listed"};
};

// "logs/old/dump.bin (2 GiB)": goes down for as long as one child holds nearly all.
std::string DescribeBulk(const Entry& entry) {
  for (const Entry& child : entry.children) {
    if (child.bytes > entry.bytes / 10 * 9) return JoinPath(entry.name, DescribeBulk(child));
  }
  return absl::StrCat(entry.name, " (", FormatBytes(entry.bytes), ")");
}

absl::Status CopyFileWithTimes(const std::string& from, const std::string& to) {
  const absl::StatusOr<Fd> in = OpenFile(from, O_RDONLY);
  if (absl::IsNotFound(in.status())) return absl::OkStatus();  // An editor's temporary file.
  RETURN_IF_ERROR(in.status());
  struct stat info;
  if (fstat(in->get(), &info) != 0) return ErrnoError("read", from);
  ASSIGN_OR_RETURN(Fd out, OpenFile(to, O_WRONLY | O_CREAT | O_EXCL, info.st_mode & 0777));
  for (off_t done = 0; done < info.st_size;) {
    const ssize_t count = sendfile(out.get(), in->get(), &done, info.st_size - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return ErrnoError("write", to);
  }
  // Keep the modification time, by which `make` goes, and which tells it from a seed's output.
  const timespec times[] = {info.st_atim, info.st_mtim};
  futimens(out.get(), times);
  return close(out.Release()) == 0 ? absl::OkStatus() : ErrnoError("write", to);
}

absl::Status CopyEntry(const Entry& entry, const std::string& from, const std::string& to,
                       Waiting& copying) {
  RETURN_IF_ERROR(CheckNotInterrupted());
  copying.Advance();
  if (entry.kind == Entry::Kind::kFile) return CopyFileWithTimes(from, to);
  if (entry.kind == Entry::Kind::kLink) {
    if (symlink(entry.link_target.c_str(), to.c_str()) == 0) return absl::OkStatus();
    return ErrnoError("make the link", to);
  }
  RETURN_IF_ERROR(MakeDirectories(to));
  for (const Entry& child : entry.children) {
    RETURN_IF_ERROR(
        CopyEntry(child, JoinPath(from, child.name), JoinPath(to, child.name), copying));
  }
  return absl::OkStatus();
}

bool DiffersFromCopy(const std::string& original, const std::string& copy) {
  struct stat ours;
  struct stat theirs;
  if (stat(original.c_str(), &ours) != 0) return false;
  if (stat(copy.c_str(), &theirs) != 0) {
    return std::ranges::any_of(std::initializer_list<const char*>{".py", ".sh", ".yaml", ".yml"},
                               [&](const char* ending) { return absl::EndsWith(copy, ending); });
  }
  if (ours.st_size != theirs.st_size) return true;
  if (ours.st_mtim.tv_sec == theirs.st_mtim.tv_sec &&
      ours.st_mtim.tv_nsec == theirs.st_mtim.tv_nsec) {
    return false;
  }
  return ReadFile(original) != ReadFile(copy);
}

void CollectChanges(const Entry& folder, const std::string& prefix, const std::string& source,
                    const std::string& copy, std::vector<std::string>* changes) {
  for (const Entry& child : folder.children) {
    const std::string path = JoinPath(prefix, child.name);
    if (child.kind == Entry::Kind::kFile &&
        DiffersFromCopy(JoinPath(source, path), JoinPath(copy, path))) {
      changes->push_back(path);
    }
    CollectChanges(child, path, source, copy, changes);
  }
}

}  // namespace

absl::StatusOr<Snapshot> Snapshot::Survey(const std::string& source, const std::string& data_src,
                                          const std::string& run_dir,
                                          std::vector<std::string>* warnings) {
  Snapshot snapshot;
  snapshot.source_ = RealPath(source);
  Surveyor surveyor(snapshot.source_, data_src, run_dir, warnings);
  RETURN_IF_ERROR(surveyor.Fill(snapshot.source_, &snapshot.root_));
  Entry data = LinkEntry("data", data_src);
  if (RealPath(data_src) == JoinPath(snapshot.source_, "data") && IsPythonPackage(data_src)) {
    ASSIGN_OR_RETURN(data, surveyor.DescribePackage(RealPath(data_src)));
  }
  snapshot.root_.children.push_back(std::move(data));
  return snapshot;
}

absl::Status Snapshot::CheckSize() const {
  if (root_.bytes <= kMaxSnapshotBytes) return absl::OkStatus();
  std::vector<const Entry*> by_size;
  for (const Entry& child : root_.children) {
    if (child.bytes > 0) by_size.push_back(&child);
  }
  std::ranges::stable_sort(by_size, std::greater(), &Entry::bytes);
  by_size.resize(std::min<size_t>(by_size.size(), 5));
  const std::string largest = absl::StrJoin(
      by_size, ", ", [](std::string* out, const Entry* entry) { *out += DescribeBulk(*entry); });
  return Invalid("a snapshot of ", source_, " would take ", FormatBytes(root_.bytes),
                 ", and the limit is ", FormatBytes(kMaxSnapshotBytes), ". Largest: ", largest,
                 "; ", kSnapshotRemedy);
}

absl::Status Snapshot::CopyTo(const std::string& destination) const {
  Waiting copying("the snapshot's files to be copied");
  return CopyEntry(root_, source_, destination, copying);
}

const Snapshot::Entry* Snapshot::FindCopied(const std::string& path) const {
  if (path.empty() || path[0] != '/') return nullptr;
  const std::string real = RealPath(path);
  if (!IsWithin(real, source_)) return nullptr;
  const Entry* entry = &root_;
  for (const std::filesystem::path& name : std::filesystem::path(RelativePath(real, source_))) {
    if (name == ".") continue;
    const auto child = std::ranges::find(entry->children, name.native(), &Entry::name);
    if (child == entry->children.end() || child->kind == Entry::Kind::kLink) return nullptr;
    entry = &*child;
  }
  return entry;
}

std::vector<std::string> Snapshot::ChangesSince(const std::string& copy) const {
  std::vector<std::string> changes;
  CollectChanges(root_, "", source_, copy, &changes);
  return changes;
}

}  // namespace seedbed::plan
