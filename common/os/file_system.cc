#include "common/os/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "common/base/status.h"
#include "common/base/waiting.h"

namespace seedbed {
namespace {

int64_t NanosecondsOf(const timespec& time) {
  // Unsigned, since a file's time may be anything.
  return static_cast<int64_t>((static_cast<uint64_t>(time.tv_sec) * 1'000'000'000) +
                              static_cast<uint64_t>(time.tv_nsec));
}

FileStamp StampFrom(const struct stat& status) {
  return {.inode = status.st_ino,
          .bytes = S_ISREG(status.st_mode) ? status.st_size : 0,
          .modified_ns = NanosecondsOf(status.st_mtim),
          .is_folder = S_ISDIR(status.st_mode),
          .changed_ns = NanosecondsOf(status.st_ctim)};
}

class RealFile : public ReadableFile {
 public:
  static absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path, int flags) {
    const Waiting waiting(kFileSystemAt, path);
    ASSIGN_OR_RETURN(Fd fd, OpenFile(path, flags));
    struct stat status = {};
    if (fstat(fd.get(), &status) != 0) return ErrnoError("read", path);
    return std::make_unique<RealFile>(path, std::move(fd), StampFrom(status));
  }

  RealFile(std::string path, Fd fd, const FileStamp& stamp)
      : path_(std::move(path)), fd_(std::move(fd)), stamp_(stamp) {}

  const FileStamp& stamp() const override { return stamp_; }
  std::string alias() const override { return absl::StrCat("/proc/self/fd/", fd_.get()); }

  absl::Status Read(int64_t offset, int64_t count, std::string* out) const override {
    const Waiting waiting(kFileSystemAt, path_);
    const size_t start = out->size();
    out->resize(start + count);
    int64_t done = 0;
    ssize_t more = 1;
    while (done < count && more > 0) {
      more = pread(fd_.get(), out->data() + start + done, count - done, offset + done);
      if (more > 0) done += more;
    }
    out->resize(start + done);
    return more < 0 ? ErrnoError("read", path_) : absl::OkStatus();
  }

 private:
  const std::string path_;
  const Fd fd_;
  const FileStamp stamp_;
};

class RealFileSystem : public FileSystem {
 public:
  absl::StatusOr<FileStamp> Stat(const std::string& path) override {
    const Waiting waiting(kFileSystemAt, path);
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0) return ErrnoError("read", path);
    return StampFrom(status);
  }

  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override {
    return RealFile::Open(path, O_RDONLY);
  }

  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenOutput(const std::string& path) override {
    return RealFile::Open(path, O_RDONLY | O_NONBLOCK);
  }

  absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) override {
    const Waiting waiting(kFileSystemAt, path);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path.c_str()), closedir);
    if (listing == nullptr) return ErrnoError("list", path);
    std::vector<Entry> entries;
    while (entries.size() < most) {
      errno = 0;
      const dirent* entry = readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): own stream
      if (entry == nullptr && errno != 0) return ErrnoError("list", path);
      if (entry == nullptr) break;
      const std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      entries.push_back({name, entry->d_type == DT_DIR || (entry->d_type == DT_UNKNOWN &&
                                                           IsDirectory(JoinPath(path, name)))});
    }
    return entries;
  }

  bool IsLocked(const std::string& path) override { return seedbed::IsLocked(path); }

  absl::Status CheckWritable(const std::string& path) override {
    const Waiting waiting(kFileSystemAt, path);
    return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : ErrnoError("write in", path);
  }

  absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                       const WriteOptions& options) override {
    const Waiting waiting(kFileSystemAt, path);
    const std::string draft =
        JoinPath(DirName(path), absl::StrCat(".", BaseName(path), ".", gettid(), ".tmp"));
    Fd fd(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, options.mode));
    if (!fd) return ErrnoError("write", path);
    absl::Status status;
    fill([&](absl::string_view piece) {
      if (status.ok()) status = WriteAll(fd.get(), piece, path);
    });
    // NFS reports a full disk only at close.
    if (status.ok() && ((options.sync && fdatasync(fd.get()) != 0) || close(fd.Release()) != 0 ||
                        rename(draft.c_str(), path.c_str()) != 0)) {
      status = ErrnoError("write", path);
    }
    if (!status.ok()) unlink(draft.c_str());
    return status;
  }

  absl::Status Overwrite(const std::string& path, absl::string_view data) override {
    const Waiting waiting(kFileSystemAt, path);
    ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT));
    return WriteAll(file.get(), data, path);
  }

  absl::Status MakeDirectories(const std::string& path) override {
    return seedbed::MakeDirectories(path);
  }

  absl::Status Remove(const std::string& path) override { return RemoveTree(path); }
};

}  // namespace

FileSystem& FileSystem::Real() {
  // Never destroyed: a thread may still be hanging in it at exit.
  static auto* const kReal = new RealFileSystem;
  return *kReal;
}

absl::StatusOr<std::string> FileSystem::Read(const std::string& path, int64_t max_bytes) {
  ASSIGN_OR_RETURN(const std::unique_ptr<ReadableFile> file, Open(path));
  if (file->stamp().bytes > max_bytes) {
    return Invalid(path, " is larger than the limit of ", max_bytes, " bytes");
  }
  std::string data;
  RETURN_IF_ERROR(file->Read(0, file->stamp().bytes, &data));
  return data;
}

absl::Status FileSystem::Write(const std::string& path, absl::string_view data,
                               const WriteOptions& options) {
  return Replace(path, [&](Sink write) { write(data); }, options);
}

}  // namespace seedbed
