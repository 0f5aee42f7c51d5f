#include "common/code/restore.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "common/base/status.h"
#include "common/code/file_copies.h"
#include "common/code/repository.h"
#include "common/code/source_files.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr int64_t kMaxCopiedBytes = 16 << 20;

absl::Status CheckOut(const CodeArchive& archive, const pb::Code& code, const std::string& root,
                      const std::string& destination) {
  ASSIGN_OR_RETURN(const std::string patch, archive.LoadPatch(code));
  RETURN_IF_ERROR(MakeDirectories(destination));
  const GitRepository copy(destination);
  if (code.commit().empty()) {
    RETURN_IF_ERROR(copy.Run({"init", "--quiet"}).status());
  } else {
    const GitRepository repository(root);
    if (!repository.Run({"cat-file", "-e", code.commit()}).ok()) {
      return Invalid("commit ", code.commit(), " is not in ", root, "; fetch it there");
    }
    RETURN_IF_ERROR(repository.Lend(destination, code.commit(), "").status());
    RETURN_IF_ERROR(copy.Run({"checkout-index", "--all", "--index"}).status());
  }
  if (patch.empty()) return absl::OkStatus();
  return copy.Run({"apply", "--index", "--whitespace=nowarn"}, patch).status();
}

absl::Status Link(const std::string& target, const std::string& path) {
  return symlink(target.c_str(), path.c_str()) == 0 ? absl::OkStatus() : ErrnoError("link", path);
}

bool HoldsCode(const Manifest& files, const std::string& folder) {
  const auto first = files.lower_bound(folder + "/");
  return first != files.end() && first->first.starts_with(folder + "/");
}

// Adds what `folder` has in the live project that is not code: data, built files, a `.env`.
absl::Status AddTheRest(const CodeState& live, const RestoreRequest& request,
                        const std::string& folder) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ListDirectory(JoinPath(live.root, folder)));
  for (const std::string& name : names) {
    const std::string path = JoinPath(folder, name);
    const std::string from = JoinPath(live.root, path);
    const std::string to = JoinPath(request.destination, path);
    struct stat info;
    if (name == ".git" || name == "__pycache__" || live.files.contains(path)) continue;
    const bool restored = lstat(to.c_str(), &info) == 0;
    if (NamesOutputFolder(name) && IsDirectory(from)) {
      if (!restored) RETURN_IF_ERROR(MakeDirectories(to));
    } else if (restored) {
      if (S_ISDIR(info.st_mode) && IsDirectory(from))
        RETURN_IF_ERROR(AddTheRest(live, request, path));
    } else if (!HoldsCode(live.files, path) && lstat(from.c_str(), &info) == 0) {
      const bool is_file = S_ISREG(info.st_mode) && !NamesEnvFile(path);
      const int64_t written_ms = ModifiedAtMs(info);
      if (is_file && written_ms > request.ran_from_ms && written_ms <= request.ran_until_ms)
        continue;
      // A copy, so that an output which the trainer writes again does not replace the original.
      const bool copied = is_file && info.st_size <= kMaxCopiedBytes && CopyWritable(from, to).ok();
      if (!copied) RETURN_IF_ERROR(Link(from, to));
    }
  }
  return absl::OkStatus();
}

class SnapshotCopier {
 public:
  SnapshotCopier(const std::string& run_dir, const pb::Snapshot& snapshot, std::string destination)
      : from_(SnapshotDir(run_dir)),
        to_(std::move(destination)),
        taken_at_ms_(snapshot.taken_at_ms()),
        code_(CodeArchive(run_dir).LoadManifest(snapshot.code()).value_or(Manifest())) {}

  absl::Status Copy(const std::string& folder) const {
    RETURN_IF_ERROR(MakeDirectories(JoinPath(to_, folder)));
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(JoinPath(from_, folder)));
    for (const std::string& name : names) RETURN_IF_ERROR(CopyEntry(JoinPath(folder, name)));
    return absl::OkStatus();
  }

 private:
  absl::Status CopyEntry(const std::string& path) const {
    const std::string from = JoinPath(from_, path);
    const std::string to = JoinPath(to_, path);
    struct stat info;
    if (lstat(from.c_str(), &info) != 0) return ErrnoError("read", from);
    if (S_ISDIR(info.st_mode)) return Copy(path);
    if (S_ISLNK(info.st_mode)) {
      if (NamesOutputFolder(BaseName(path)) && IsDirectory(from)) return MakeDirectories(to);
      std::error_code ignored;
      return Link(std::filesystem::read_symlink(from, ignored), to);
    }
    // A shared file is read-only, and may have the time of a later run's.
    const bool is_output = ModifiedAtMs(info) > taken_at_ms_ && (info.st_mode & S_IWUSR) != 0 &&
                           !code_.contains(path) && !path.starts_with(".git/");
    return is_output || !S_ISREG(info.st_mode) ? absl::OkStatus() : CopyWritable(from, to);
  }

  const std::string from_;
  const std::string to_;
  const int64_t taken_at_ms_;
  const Manifest code_;
};

}  // namespace

absl::Status RestoreFromSnapshot(const std::string& run_dir, const pb::Snapshot& snapshot,
                                 const std::string& destination) {
  return SnapshotCopier(run_dir, snapshot, destination).Copy("");
}

absl::StatusOr<RestoredCode> RestoreFromArchive(const CodeArchive& archive,
                                                const RestoreRequest& request) {
  const std::string& destination = request.destination;
  ASSIGN_OR_RETURN(const Manifest recorded, archive.LoadManifest(request.code));
  ASSIGN_OR_RETURN(const CodeState live, ReadCodeState(request.source));
  RETURN_IF_ERROR(CheckOut(archive, request.code, live.root, destination));
  ASSIGN_OR_RETURN(const CodeState restored, ReadCodeState(destination));
  RestoredCode result = {
      AbsolutePath(JoinPath(destination, RelativePath(RealPath(request.source), live.root)))};
  for (const std::string& path : DifferingFiles(recorded, restored.files)) {
    if (!live.files.contains(path) || !recorded.contains(path) ||
        live.files.at(path) != recorded.at(path)) {
      result.unrestored.push_back(path);
    }
    RETURN_IF_ERROR(RemoveTree(JoinPath(destination, path)));
    RETURN_IF_ERROR(Link(JoinPath(live.root, path), JoinPath(destination, path)));
  }
  RETURN_IF_ERROR(AddTheRest(live, request, ""));
  RETURN_IF_ERROR(MakeDirectories(result.working_dir));
  return result;
}

}  // namespace seedbed
