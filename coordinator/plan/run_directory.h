// Finding a place for a run, and making its directory.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "coordinator/plan/planner.h"

namespace seedbed::plan {

// "runs/DATE_TIME_NAME", for a run that was given no directory.
std::string DefaultRunDirectory(const std::string& name, absl::Time now);

// `wanted`, if it is absent or empty, and could be written. If it is in use: with `may_rename` the
// first free one of WANTED_2, WANTED_3 and so on, else an error. Creates nothing.
absl::StatusOr<std::string> FindFreeDirectory(const std::string& wanted, bool may_rename);

// Makes those of the tasks' folders that are missing, and writes the draft's configs.
absl::Status LayOutFolders(const Draft& draft);
// The same, and plan.json, which is the coordinator's to write while the run is live.
absl::Status LayOutTasks(const Draft& draft);

// A new run's directory. Destroying this undoes all that it made, unless Keep was called.
// If it has to make runs/ in a git repository, it has git ignore the default directories in there.
class NewRunDirectory {
 public:
  NewRunDirectory() = default;
  NewRunDirectory(const NewRunDirectory&) = delete;
  NewRunDirectory& operator=(const NewRunDirectory&) = delete;
  ~NewRunDirectory() { Undo(); }

  // Call once. kAborted if another launch has taken the directory since the draft was made. After
  // an error, or SIGINT or SIGTERM meanwhile, nothing is left.
  absl::Status Create(const Draft& draft);
  void Keep();

 private:
  absl::Status Fill(const Draft& draft);
  absl::Status MakeAndRemember(const std::string& path);
  void Undo();

  // Set once the directory is claimed, and so all that is in it is this launch's.
  std::string claimed_;
  // Outermost first. Other launches may have come to share them.
  std::vector<std::string> made_;
};

}  // namespace seedbed::plan
