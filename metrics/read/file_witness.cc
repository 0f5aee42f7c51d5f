#include "metrics/read/file_witness.h"

#include <algorithm>
#include <utility>

namespace seedbed::metrics {

bool AreCurrent(const FileStamps& stamps, FileSystem& fs) {
  // A folder sorts before what it holds, so opening it drops stale names in time.
  return std::ranges::all_of(stamps, [&](const auto& entry) {
    const absl::StatusOr<std::unique_ptr<ReadableFile>> file = fs.OpenOutput(entry.first);
    if (file.ok()) return (*file)->stamp() == entry.second;
    return absl::IsNotFound(file.status()) && entry.second == FileStamp();
  });
}

bool HadSettled(const FileStamps& stamps, int64_t time_ns) {
  constexpr int64_t kMs = 1'000'000;
  // Two changes within one tick of a file system's clock get the same time, and where times are
  // whole seconds a tick may be two of them.
  return std::ranges::all_of(stamps, [&](const auto& entry) {
    const FileStamp& stamp = entry.second;
    const int64_t tick_ns = (stamp.changed_ns % (1000 * kMs) == 0 ? 2000 : 20) * kMs;
    return stamp.changed_ns < time_ns - tick_ns || stamp == FileStamp();
  });
}

class FileWitness::File final : public ReadableFile {
 public:
  File(FileWitness& witness, std::unique_ptr<ReadableFile> file)
      : witness_(witness), file_(std::move(file)) {}

  const FileStamp& stamp() const override { return file_->stamp(); }

  absl::Status Read(int64_t offset, int64_t count, std::string* out) const override {
    absl::Status status = witness_.over_limit() ? absl::ResourceExhaustedError("too much to read")
                                                : file_->Read(offset, count, out);
    if (!status.ok()) witness_.is_sure_ = false;
    return status;
  }

 private:
  FileWitness& witness_;
  const std::unique_ptr<ReadableFile> file_;
};

absl::StatusOr<FileStamp> FileWitness::Stat(const std::string& path) {
  absl::StatusOr<FileStamp> stamp = fs_.Stat(path);
  Note(path, stamp);
  return stamp;
}

absl::StatusOr<std::unique_ptr<ReadableFile>> FileWitness::Open(const std::string& path) {
  return Watch(path, fs_.Open(path));
}

absl::StatusOr<std::unique_ptr<ReadableFile>> FileWitness::OpenOutput(const std::string& path) {
  return Watch(path, fs_.OpenOutput(path));
}

absl::StatusOr<std::vector<FileSystem::Entry>> FileWitness::List(const std::string& path,
                                                                 size_t most) {
  // The stamp must be no newer than the listing.
  if (!stamps_.contains(path)) Note(path, fs_.Stat(path));
  absl::StatusOr<std::vector<Entry>> entries = fs_.List(path, most);
  if (!entries.ok()) Note(path, entries.status());
  return entries;
}

void FileWitness::Note(const std::string& path, const absl::StatusOr<FileStamp>& found) {
  const FileStamp stamp = found.value_or(FileStamp());
  const bool agrees = stamps_.try_emplace(path, stamp).first->second == stamp;
  is_sure_ = is_sure_ && agrees && (found.ok() || absl::IsNotFound(found.status()));
}

absl::StatusOr<std::unique_ptr<ReadableFile>> FileWitness::Watch(
    const std::string& path, absl::StatusOr<std::unique_ptr<ReadableFile>> opened) {
  if (!opened.ok()) {
    Note(path, opened.status());
    return opened;
  }
  Note(path, (*opened)->stamp());
  if (opened_.insert(path).second) bytes_ += (*opened)->stamp().bytes;
  return std::make_unique<File>(*this, *std::move(opened));
}

absl::Status FileWitness::Refuse(const std::string& path) {
  is_sure_ = false;
  return absl::PermissionDeniedError(path + " is only being read");
}

}  // namespace seedbed::metrics
