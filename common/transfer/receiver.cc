#include "common/transfer/receiver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

constexpr int kOwnFile = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
// Left free for records and logs, unless that is over a fiftieth of the disk.
constexpr int64_t kReserveBytes = 64 << 20;
// For a smaller write, neither the room nor the disk's head start is worth a call.
constexpr int64_t kLargeWriteBytes = 64 << 10;
// Of a large file, only about this much stays in memory.
constexpr int64_t kCachedBytes = 64 << 20;
// For more files, one call for the whole file system is quicker.
constexpr size_t kMostSyncedSingly = 100;

int64_t EndOf(const pb::Piece& piece) { return piece.offset() + std::ssize(piece.data()); }

int64_t SizeOf(const Fd& file) {
  struct stat info;
  return fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : -1;
}

}  // namespace

absl::StatusOr<Receiver> Receiver::Open(Territory territory, std::string staging_dir) {
  Receiver receiver;
  ASSIGN_OR_RETURN(receiver.root_, OpenFile(territory.root, O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(MakeDirectories(staging_dir));
  ASSIGN_OR_RETURN(receiver.staging_, OpenFile(staging_dir, O_RDONLY | O_DIRECTORY));
  receiver.territory_ = std::move(territory);
  receiver.staging_dir_ = std::move(staging_dir);
  return receiver;
}

StagedSizes Receiver::Staged() const {
  StagedSizes sizes;
  for (const std::string& name : ListDirectory(staging_dir_).value_or(std::vector<std::string>())) {
    struct stat info;
    if (fstatat(staging_.get(), name.c_str(), &info, 0) == 0) sizes[ValidUtf8(name)] = info.st_size;
  }
  return sizes;
}

absl::Status Receiver::Take(const pb::Parcel& parcel) {
  for (const pb::Piece& piece : parcel.pieces()) RETURN_IF_ERROR(TakePiece(piece));
  return absl::OkStatus();
}

absl::Status Receiver::TakePiece(const pb::Piece& piece) {
  const pb::Entry& entry = piece.entry();
  RETURN_IF_ERROR(territory_.Admit(entry));
  if (piece.offset() < 0 || piece.offset() > entry.bytes() || EndOf(piece) > entry.bytes()) {
    return Invalid(Printable(entry.path()), " goes on beyond its size");
  }
  const bool is_staged = piece.way() == pb::Piece::WAY_STAGED;
  if (entry.kind() == pb::Entry::KIND_FILE) {
    if (piece.way() == pb::Piece::WAY_APPENDED) return Append(piece);
    RETURN_IF_ERROR(Stage(piece, is_staged ? &staged_ : &overtaking_));
    if (EndOf(piece) < entry.bytes()) return absl::OkStatus();
  }
  if (!is_staged) return Place(entry);
  if (uncommitted_.size() == kMostEntries) {
    return Invalid("there are over ", kMostEntries, " files; --leave keeps some from travelling");
  }
  uncommitted_.push_back(entry);
  return absl::OkStatus();
}

absl::Status Receiver::Append(const pb::Piece& piece) {
  const std::string& path = piece.entry().path();
  RETURN_IF_ERROR(CheckRoom(piece));
  ASSIGN_OR_RETURN(const int parent, ParentOf(path));
  const Fd file(openat(parent, BaseName(path).c_str(), O_WRONLY | O_CREAT | kOwnFile, 0666));
  if (!file) return ErrnoError("write", JoinPath(territory_.root, path));
  if (SizeOf(file) != piece.offset()) return ChangedOnItsWay(path);
  return Write(piece, file);
}

absl::Status Receiver::Stage(const pb::Piece& piece, Unfinished* unfinished) {
  const pb::Entry& entry = piece.entry();
  const std::string name = StagedName(entry);
  if (unfinished->name != name || unfinished->bytes != piece.offset()) {
    RETURN_IF_ERROR(CheckRoom(piece));
    const int fresh = piece.offset() == 0 ? O_TRUNC : 0;
    Fd file(openat(staging_.get(), name.c_str(), O_RDWR | O_CREAT | fresh | kOwnFile, 0600));
    if (!file) return ErrnoError("write in", staging_dir_);
    ASSIGN_OR_RETURN(const uint32_t checksum, ChecksumOfStart(file, piece.offset(), entry.path()));
    *unfinished = {name, std::move(file), piece.offset(), checksum};
  }
  RETURN_IF_ERROR(Write(piece, unfinished->file));
  unfinished->bytes = EndOf(piece);
  unfinished->checksum = ExtendChecksum(unfinished->checksum, piece.data());
  if (unfinished->bytes < entry.bytes()) return absl::OkStatus();

  Unfinished whole = std::exchange(*unfinished, {});
  // NFS may tell of a failed write only now.
  if (close(whole.file.Release()) != 0) return ErrnoError("write in", staging_dir_);
  if (whole.checksum == entry.checksum()) return absl::OkStatus();
  unlinkat(staging_.get(), name.c_str(), 0);
  return ChangedOnItsWay(entry.path());
}

absl::Status Receiver::Write(const pb::Piece& piece, const Fd& file) const {
  const pb::Entry& entry = piece.entry();
  if (piece.offset() > 0) lseek(file.get(), piece.offset(), SEEK_SET);
  RETURN_IF_ERROR(WriteAll(file.get(), piece.data(), JoinPath(territory_.root, entry.path())));
  if (std::ssize(piece.data()) >= kLargeWriteBytes) {
    // So that the disk works while the link does, and a commit finds little left to wait for.
    sync_file_range(file.get(), piece.offset(), std::ssize(piece.data()), SYNC_FILE_RANGE_WRITE);
    // What is on the disk by now leaves the cache, whose pages then serve the next pieces.
    if (piece.offset() >= kCachedBytes) {
      posix_fadvise(file.get(), piece.offset() - kCachedBytes, std::ssize(piece.data()),
                    POSIX_FADV_DONTNEED);
    }
  }
  if (EndOf(piece) < entry.bytes()) return absl::OkStatus();
  const timespec times[] = {{.tv_nsec = UTIME_OMIT},
                            absl::ToTimespec(absl::FromUnixNanos(entry.modified_ns()))};
  fchmod(file.get(), (entry.mode() & 0777) | 0600);
  futimens(file.get(), times);
  return absl::OkStatus();
}

absl::Status Receiver::CheckRoom(const pb::Piece& piece) const {
  const int64_t needed = piece.entry().bytes() - piece.offset();
  struct statvfs disk;
  if (needed < kLargeWriteBytes || fstatvfs(root_.get(), &disk) != 0 || disk.f_blocks == 0) {
    return absl::OkStatus();
  }
  const auto size = static_cast<int64_t>(disk.f_blocks * disk.f_frsize);
  const auto free = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  if (needed <= free - std::min(kReserveBytes, size / 50)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the disk of ", Printable(territory_.root), " on ", HostName(), " is too full for ",
      Printable(piece.entry().path()), " (", FormatBytes(needed), "); make room there"));
}

absl::Status Receiver::Commit() {
  // In the order in which they were written, so that a crash leaves nothing that the trainer could
  // not have left. Folders and links have no time: the former go first, and the latter last.
  std::ranges::stable_sort(uncommitted_, {}, [](const pb::Entry& entry) {
    return std::pair(entry.kind() == pb::Entry::KIND_FOLDER ? -1 : entry.kind(),
                     entry.modified_ns());
  });
  for (const pb::Entry& entry : uncommitted_) RETURN_IF_ERROR(Place(entry));
  Discard();
  return absl::OkStatus();
}

void Receiver::Discard() {
  uncommitted_.clear();
  staged_ = {};
  for (const auto& [name, bytes] : Staged()) unlinkat(staging_.get(), name.c_str(), 0);
}

absl::Status Receiver::Place(const pb::Entry& entry) {
  const std::string name = BaseName(entry.path());
  const std::string whole = JoinPath(territory_.root, entry.path());
  if (entry.kind() == pb::Entry::KIND_ABSENT) {
    // Its folder may have given way to a file. One that holds somebody else's files stays.
    const int parent = ParentOf(entry.path()).value_or(-1);
    if (unlinkat(parent, name.c_str(), 0) != 0) unlinkat(parent, name.c_str(), AT_REMOVEDIR);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const int parent, ParentOf(entry.path()));
  if (entry.kind() == pb::Entry::KIND_FOLDER) {
    unlinkat(parent, name.c_str(), 0);  // A file or a link of that name.
    const bool made = mkdirat(parent, name.c_str(), 0777) == 0 || errno == EEXIST;
    return made ? absl::OkStatus() : ErrnoError("create", whole);
  }
  const std::string staged = StagedName(entry);
  if (entry.kind() == pb::Entry::KIND_LINK) {
    unlinkat(staging_.get(), staged.c_str(), 0);
    if (symlinkat(entry.target().c_str(), staging_.get(), staged.c_str()) != 0) {
      return ErrnoError("make the link", whole);
    }
  }
  const auto move = [&] { return renameat(staging_.get(), staged.c_str(), parent, name.c_str()); };
  if (move() == 0) return absl::OkStatus();
  if (errno == EISDIR && RemoveTree(whole).ok() && move() == 0) return absl::OkStatus();
  return ErrnoError("write", whole);
}

absl::StatusOr<int> Receiver::ParentOf(const std::string& path) {
  const std::string wanted = DirName(path);
  if (parent_ && wanted == parent_path_) return parent_.get();
  parent_.Reset();
  Fd folder;
  for (const absl::string_view part : absl::StrSplit(wanted, '/')) {
    const std::string name(part);
    const int above = folder ? folder.get() : root_.get();
    const auto enter = [&] { return Fd(openat(above, name.c_str(), O_DIRECTORY | kOwnFile)); };
    Fd next = enter();
    if (!next && errno == ENOENT && (mkdirat(above, name.c_str(), 0777) == 0 || errno == EEXIST)) {
      next = enter();
    }
    if (!next && (errno == ENOTDIR || errno == ELOOP)) {
      return Invalid(Printable(path), " lies beyond a link or a file");
    }
    if (!next) return ErrnoError("write in", JoinPath(territory_.root, wanted));
    folder = std::move(next);
  }
  parent_path_ = wanted;
  parent_ = std::move(folder);
  return parent_.get();
}

absl::Status Receiver::SyncStaged() const {
  if (uncommitted_.size() > kMostSyncedSingly) return SyncAll();
  for (const pb::Entry& entry : uncommitted_) {
    if (entry.kind() != pb::Entry::KIND_FILE) continue;
    const Fd file(openat(staging_.get(), StagedName(entry).c_str(), O_RDONLY | kOwnFile));
    if (!file || fsync(file.get()) != 0) return ErrnoError("write in", staging_dir_);
  }
  return absl::OkStatus();
}

absl::Status Receiver::SyncAll() const {
  return syncfs(root_.get()) == 0 ? absl::OkStatus() : ErrnoError("write in", territory_.root);
}

}  // namespace seedbed
