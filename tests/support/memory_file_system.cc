#include "tests/support/memory_file_system.h"

#include <cerrno>
#include <utility>

#include "common/base/check.h"
#include "common/base/status.h"

namespace seedbed {
namespace {

class MemoryFile : public ReadableFile {
 public:
  MemoryFile(const FileStamp& stamp, std::string data) : stamp_(stamp), data_(std::move(data)) {}

  const FileStamp& stamp() const override { return stamp_; }
  absl::Status Read(int64_t offset, int64_t count, std::string* out) const override {
    if (offset < std::ssize(data_)) out->append(data_, offset, count);
    return absl::OkStatus();
  }

 private:
  const FileStamp stamp_;
  const std::string data_;
};

absl::Status Failure(int error, const char* action, const std::string& path) {
  errno = error;
  return ErrnoError(action, path);
}

}  // namespace

absl::StatusOr<MemoryFileSystem::Node*> MemoryFileSystem::Find(const std::string& path) {
  const auto found = nodes_.find(path);
  if (found == nodes_.end()) return Failure(ENOENT, "read", path);
  return &found->second;
}

absl::Status MemoryFileSystem::Create(const std::string& path, std::string data, bool is_folder) {
  if (!nodes_.contains(DirName(path))) return Failure(ENOENT, "write", path);
  if (full_) return Failure(ENOSPC, "write", path);
  nodes_[DirName(path)].stamp.modified_ns = ++changes_;
  const FileStamp stamp = {static_cast<uint64_t>(changes_), std::ssize(data), changes_, is_folder};
  nodes_[path] = {stamp, std::move(data)};
  return absl::OkStatus();
}

absl::StatusOr<FileStamp> MemoryFileSystem::Stat(const std::string& path) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Node* node, Find(path));
  return node->stamp;
}

absl::StatusOr<std::unique_ptr<ReadableFile>> MemoryFileSystem::Open(const std::string& path) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Node* node, Find(path));
  return std::make_unique<MemoryFile>(node->stamp, node->data);
}

absl::StatusOr<std::vector<FileSystem::Entry>> MemoryFileSystem::List(const std::string& path,
                                                                      size_t most) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Find(path).status());
  std::vector<Entry> entries;
  for (const auto& [name, node] : nodes_) {
    if (name == path || DirName(name) != path || entries.size() == most) continue;
    entries.push_back({BaseName(name), node.stamp.is_folder});
  }
  return entries;
}

bool MemoryFileSystem::IsLocked(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return locked_.contains(path);
}

absl::Status MemoryFileSystem::CheckWritable(const std::string& path) {
  return Stat(path).status();
}

absl::Status MemoryFileSystem::Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                                       const WriteOptions& /*options*/) {
  std::string data;
  fill([&](absl::string_view piece) { data.append(piece.data(), piece.size()); });
  const std::lock_guard lock(mutex_);
  return Create(path, std::move(data), /*is_folder=*/false);
}

absl::Status MemoryFileSystem::Overwrite(const std::string& path, absl::string_view data) {
  const std::lock_guard lock(mutex_);
  if (!nodes_.contains(path)) return Create(path, std::string(data), /*is_folder=*/false);
  Node& node = nodes_[path];
  node.data.replace(0, data.size(), std::string(data));
  node.stamp.bytes = std::ssize(node.data);
  node.stamp.modified_ns = ++changes_;
  return absl::OkStatus();
}

absl::Status MemoryFileSystem::MakeDirectories(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (nodes_.contains(path)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories(DirName(path)));
  return Create(path, "", /*is_folder=*/true);
}

absl::Status MemoryFileSystem::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  std::erase_if(nodes_, [&](const auto& node) { return IsWithin(node.first, path); });
  return absl::OkStatus();
}

void MemoryFileSystem::Put(const std::string& path, absl::string_view data) {
  CHECK(MakeDirectories(DirName(path)).ok() && Write(path, data).ok(), path);
}

void MemoryFileSystem::Move(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, node] : std::exchange(nodes_, {})) {
    nodes_[IsWithin(name, from) ? to + name.substr(from.size()) : name] = std::move(node);
  }
}

void MemoryFileSystem::SetLocked(const std::string& path, bool locked) {
  const std::lock_guard lock(mutex_);
  locked_.erase(path);
  if (locked) locked_.insert(path);
}

void MemoryFileSystem::SetFull(bool full) {
  const std::lock_guard lock(mutex_);
  full_ = full;
}

}  // namespace seedbed
