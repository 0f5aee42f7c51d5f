#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "common/run/outcome.h"
#include "common/run/warnings.h"
#include "common/rundir/placeholders.h"

namespace seedbed {

// A spec with its roster. Immutable, so threads share it.
struct Plan {
  explicit Plan(pb::RunSpec run_spec) : spec(std::move(run_spec)), roster(spec) {}

  const pb::RunSpec spec;
  const Roster roster;
};

// A run's rows, and the run record that they stand for. Rows are shared and immutable, so that a
// copy is cheap to take under a lock and render outside it.
class RunView {
 public:
  // With every task pending.
  explicit RunView(pb::RunSpec spec) : RunView(std::make_shared<const Plan>(std::move(spec))) {}
  explicit RunView(std::shared_ptr<const Plan> plan);
  // Holding what `record` knows. Of an earlier generation's record, that is what a resume keeps.
  RunView(pb::RunSpec spec, const pb::Run& record);

  const Plan& plan() const { return *plan_; }
  const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }
  const pb::RunSpec& spec() const { return plan_->spec; }
  const pb::RunRow& row() const { return *row_; }

  // In the new plan, each task must have kept its id.
  void Set(std::shared_ptr<const Plan> plan) { plan_ = std::move(plan); }
  void Set(pb::RunRow row);
  // A task's rows come in the order of their `earlier_attempts`.
  void Set(pb::TaskRow row);

  // A copy that can render only the header and those tasks.
  RunView Select(const std::vector<int>& ids) const;

  // The row with the task's latest attempts; null if nothing has happened to it.
  const pb::TaskRow* LatestRow(int id) const;

  // The ids of the tasks to which something has happened.
  std::vector<int> TouchedTasks() const;

  // About how many variants and retries its record lists.
  int64_t CountRepeats() const;

  // The record without its tasks; one task; and the whole.
  pb::Run Header() const;
  pb::Task Task(int id) const;
  pb::Run Record() const;
  // The header for run.json, which does not say that it cannot be written.
  pb::Run SavedHeader() const;

 private:
  RunView() = default;
  auto RowsOf(int id) const;
  std::string WaitingFor(const RosterEntry& entry) const;

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<const pb::RunRow> row_;
  RunWarnings warnings_;
  // By task id and `earlier_attempts`.
  std::map<std::pair<int, int>, std::shared_ptr<const pb::TaskRow>> tasks_;
};

// Sets the task's `command`.
void RenderCommand(const pb::Command& command, const Placeholders& values, pb::Task* task);

}  // namespace seedbed
