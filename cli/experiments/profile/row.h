// The rows that profiles leave: making, publishing and comparing them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "common/run/roster.h"

namespace seedbed::profile {

inline constexpr char kRowFile[] = "profiling_row.json";

// profiling_row.json: what one profile of one policy found.
struct Row {
  const std::string& policy() const { return json["policy"].as_string(); }
  const std::string& id() const { return json["run_id"].as_string(); }
  bool succeeded() const { return json["status"].as_string() == "success"; }

  // The row's file, beside which its artifacts lie.
  std::string path;
  Json json;
};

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

// The row at `path`, or those under it: it may be an output directory, a part of one, or a copy of
// the results repository. Finding none is an error.
absl::StatusOr<std::vector<Row>> LoadEarlierRows(const std::string& path);

struct TimingChange {
  std::string name;
  double before = 0;
  double after = 0;
};

// How a profile differs from an earlier one.
struct Comparison {
  Json ToJson() const;
  std::string ToText() const;

  std::string policy;
  std::string earlier_id;
  // The numbers that both rows have.
  std::vector<TimingChange> timings;
  // Which parts of the deterministic output differ; absent unless both rows have one.
  std::optional<std::vector<std::string>> differences;
  // Why the two may not be comparable.
  std::vector<std::string> cautions;
};

// With the latest other row of the same policy: by preference one from before `row`, and then one
// that succeeded. Absent if there is none.
std::optional<Comparison> Compare(const Row& row, const std::vector<Row>& earlier);

}  // namespace seedbed::profile
