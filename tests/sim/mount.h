#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "tests/sim/stage.h"

namespace seedbed::sim {

// One machine's view of the file server, which fails for that machine alone.
class Mount : public FileSystem {
 public:
  Mount(Stage& stage, std::string machine) : stage_(stage), machine_(std::move(machine)) {}

  // Starts a random fault, at once or in the middle of some later job.
  void Break();
  bool healthy() const { return fault_ == Fault::kNone && !in_hung_call_; }

  // File calls are made only by jobs, which run in order. While a call hangs the world goes on, so
  // a job must own what it uses.
  void Post(std::function<void()> job) { jobs_.push_back(std::move(job)); }
  void Tick();

  absl::StatusOr<FileStamp> Stat(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) override;
  bool IsLocked(const std::string& /*path*/) override { return false; }
  absl::Status CheckWritable(const std::string& path) override { return Stat(path).status(); }
  absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                       const WriteOptions& options) override;
  absl::Status Overwrite(const std::string& path, absl::string_view data) override;
  absl::Status MakeDirectories(const std::string& path) override;
  absl::Status Remove(const std::string& path) override;

 private:
  enum class Fault {
    kNone,
    kHung,
    // No new file can be made.
    kFull,
    // Jobs are slow, and a name that was missing stays so until its folder is opened, as on NFS.
    kLagging,
    // Every path is missing.
    kVanished,
  };

  void Strike();
  // Passed on the way into a call, and on the way out.
  void Gate();
  template <typename Call>
  auto Pass(Call call) -> decltype(call());
  template <typename Call>
  auto Look(const std::string& path, Call call) -> decltype(call());
  void ForgetMissing(const std::string& folder);

  Stage& stage_;
  const std::string machine_;
  Fault fault_ = Fault::kNone;
  int ticks_left_ = 0;
  std::optional<int> gates_before_fault_;
  bool in_hung_call_ = false;
  std::set<std::string> missing_;
  std::deque<std::function<void()>> jobs_;
};

}  // namespace seedbed::sim
