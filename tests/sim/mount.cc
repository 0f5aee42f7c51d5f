#include "tests/sim/mount.h"

#include "common/os/files.h"

namespace seedbed::sim {

void Mount::Break() {
  if (stage_.OneIn(2)) return Strike();
  gates_before_fault_ = stage_.Roll(24);
}

void Mount::Strike() {
  gates_before_fault_.reset();
  if (!healthy()) return;
  constexpr const char* kVerbs[] = {"", "hangs", "is full", "lags", "vanishes"};
  fault_ = static_cast<Fault>(1 + stage_.Roll(4));
  ticks_left_ = 1 + stage_.Roll(50);
  TRACE(stage_, machine_, ": the file system ", kVerbs[static_cast<int>(fault_)]);
}

void Mount::Tick() {
  if (fault_ != Fault::kNone && ticks_left_-- == 0) {
    fault_ = Fault::kNone;
    missing_.clear();
    TRACE(stage_, machine_, ": the file system is back");
  }
  if (in_hung_call_ || (fault_ == Fault::kLagging && !stage_.OneIn(4))) return;
  while (!jobs_.empty() && fault_ != Fault::kHung) {
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    job();
  }
}

void Mount::Gate() {
  if (gates_before_fault_ && (*gates_before_fault_)-- == 0) Strike();
  in_hung_call_ = true;
  while (fault_ == Fault::kHung) stage_.tick();
  in_hung_call_ = false;
}

template <typename Call>
auto Mount::Pass(Call call) -> decltype(call()) {
  Gate();
  if (fault_ == Fault::kVanished) return absl::NotFoundError("no such file or directory");
  stage_.file_server.SetFull(fault_ == Fault::kFull);
  auto result = call();
  stage_.file_server.SetFull(false);
  Gate();
  return result;
}

template <typename Call>
auto Mount::Look(const std::string& path, Call call) -> decltype(call()) {
  return Pass([&]() -> decltype(call()) {
    if (missing_.contains(path)) return absl::NotFoundError("no such file or directory");
    auto found = call();
    if (fault_ == Fault::kLagging && !found.ok()) missing_.insert(path);
    return found;
  });
}

void Mount::ForgetMissing(const std::string& folder) {
  std::erase_if(missing_, [&](const std::string& path) { return DirName(path) == folder; });
}

absl::StatusOr<FileStamp> Mount::Stat(const std::string& path) {
  return Look(path, [&] { return stage_.file_server.Stat(path); });
}

absl::StatusOr<std::unique_ptr<ReadableFile>> Mount::Open(const std::string& path) {
  ForgetMissing(path);
  return Look(path, [&] { return stage_.file_server.Open(path); });
}

absl::StatusOr<std::vector<FileSystem::Entry>> Mount::List(const std::string& path, size_t most) {
  ForgetMissing(path);
  return Look(path, [&] { return stage_.file_server.List(path, most); });
}

absl::Status Mount::Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                            const WriteOptions& options) {
  missing_.erase(path);
  return Pass([&] { return stage_.file_server.Replace(path, fill, options); });
}

absl::Status Mount::Overwrite(const std::string& path, absl::string_view data) {
  missing_.erase(path);
  return Pass([&] { return stage_.file_server.Overwrite(path, data); });
}

absl::Status Mount::MakeDirectories(const std::string& path) {
  return Pass([&] { return stage_.file_server.MakeDirectories(path); });
}

absl::Status Mount::Remove(const std::string& path) {
  return Pass([&] { return stage_.file_server.Remove(path); });
}

}  // namespace seedbed::sim
