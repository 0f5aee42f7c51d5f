// Which variants may be compared. The values of one axis can be different problems, such as
// environments or data sets. What remains of a variant's name is then its method.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/coordinates.h"

namespace seedbed {

inline constexpr char kNoProblemAxis[] = "none";

// Whether the axis is called `env`, `game`, `data.dataset` or the like.
bool NamesProblems(const std::string& axis);

// The axis that `--by` asked for. If it asked for nothing, and there are several axes, the first
// that NamesProblems(). Empty if there is none.
absl::StatusOr<std::string> ChooseProblemAxis(const std::vector<Coordinates>& variants,
                                              const std::string& asked);

// A variant's place in the table of methods and problems.
struct Cell {
  // Without an axis `by`, or off it, the method is the whole name and the problem is empty.
  static Cell Of(const std::string& name, Coordinates coordinates, const std::string& by);

  std::string variant;
  std::string method;
  std::string problem;
};

// The method that `--baseline` names: as such, by one of its variants, or as `sac` for `algo=sac`.
// An empty `wanted` is the first. `cells` must not be empty.
absl::StatusOr<std::string> FindBaselineMethod(const std::vector<Cell>& cells,
                                               const std::string& wanted);

// For each cell, the position of the cell of `method` that has the same problem.
std::vector<std::optional<size_t>> BaselinesOf(const std::vector<Cell>& cells,
                                               const std::string& method);

}  // namespace seedbed
