#pragma once

#include <cstdint>
#include <future>
#include <list>
#include <memory>

#include "worker/keeper/errands.h"
#include "worker/keeper/steps.h"

namespace seedbed {

// The exit records that a keeper has yet to write, which it tries again and again, as on a full
// disk. Nothing blocks.
class ExitRecords {
 public:
  explicit ExitRecords(Errands& errands) : errands_(errands) {}

  // Unless the record `must_be_kept`, it is tried only once.
  void Add(std::shared_ptr<Steps> steps, const pb::AttemptReport& report, bool must_be_kept);
  // Returns by when to call it again.
  int64_t Tend();
  bool empty() const { return unwritten_.empty(); }

 private:
  struct Record {
    std::shared_ptr<Steps> steps;
    pb::AttemptReport report;
    bool must_be_kept = false;
    int64_t due_at_ms = 0;
    std::future<absl::Status> written;
  };

  Errands& errands_;
  std::list<Record> unwritten_;
};

}  // namespace seedbed
