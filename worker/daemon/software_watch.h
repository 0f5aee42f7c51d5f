#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "common/run/lifetime.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Finds out what a worker's seeds run, on threads of its own, so that no start waits for git, for
// Python or for a file system. Thread-safe, and nothing blocks.
class SoftwareWatch {
 public:
  // Gets an attempt that has only its software and warnings. Not called after Close.
  using OnFound = std::function<void(const pb::AttemptKey& key, const pb::Attempt& notes)>;

  SoftwareWatch(Lifetime lifetime, OnFound on_found);

  // For a seed that starts now. Returns the notes if a recent look stands for it; else they will go
  // to `on_found`, on another thread.
  std::optional<pb::Attempt> Ask(const pb::Launch& launch);

  // Waits only for a call of `on_found`, since a look may hang.
  void Close();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace seedbed
