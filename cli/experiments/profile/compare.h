// How a profile differs from an earlier one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/profile/row.h"
#include "common/base/json.h"

namespace seedbed::profile {

// The row at `path`, or those under it: it may be an output directory, a part of one, or a copy of
// the results repository. Finding none is an error.
absl::StatusOr<std::vector<Row>> LoadEarlierRows(const std::string& path);

struct TimingChange {
  std::string name;
  double before = 0;
  double after = 0;
};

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
