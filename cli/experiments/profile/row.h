// profiling_row.json: what one profile of one policy found.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/experiments/profile/spec.h"
#include "common/base/json.h"
#include "common/run/roster.h"

namespace seedbed::profile {

inline constexpr char kRowFile[] = "profiling_row.json";

// What all rows of one invocation share.
struct Occasion {
  // Each is null where there is none.
  Json git_commit;
  Json git_ref;
  Json pr_number;
  std::string mode;
  std::string repo;
};

struct Row {
  const std::string& policy() const { return json["policy"].as_string(); }
  const std::string& id() const { return json["run_id"].as_string(); }
  bool succeeded() const { return json["status"].as_string() == "success"; }

  // Its artifacts lie beside it.
  std::string path;
  Json json;
};

// All that a row needs to know before its policy runs. It is to be saved as the config.yaml of the
// policy's variant, so that the row can be made from the run alone.
std::string RowConfig(const Occasion& occasion, const Policy& policy, const std::string& id);

// The row of a task that was started and has ended, in OUTPUT_DIR/POLICY/ID. Unless the row there
// is of the task's last attempt, puts the logs beside it and describes what is there; a file that
// cannot be read is then a warning. The caller saves it.
absl::StatusOr<Row> RowOfTask(const std::string& output_dir, const pb::Task& task);

absl::Status SaveRow(const Row& row);
// `path` is a row, or the folder of one.
absl::StatusOr<Row> LoadRow(const std::string& path);

// Fails for a row that lies apart from its artifacts, as in a clone of the results repository.
// Publishing that would replace its list of them with an empty one.
absl::Status CheckHasArtifacts(const Row& row);

// Uploads the row and its artifacts in one commit, and saves the outcome in the row.
absl::Status PublishRow(const std::string& python, const std::string& repo, Row* row);

}  // namespace seedbed::profile
