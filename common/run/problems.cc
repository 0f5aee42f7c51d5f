#include "common/run/problems.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace seedbed {

bool NamesProblems(const std::string& axis) {
  static constexpr auto kNames =
      std::to_array<absl::string_view>({"env", "env_id", "env_name", "environment", "task",
                                        "task_name", "game", "dataset", "benchmark", "problem"});
  return std::ranges::count(kNames, absl::AsciiStrToLower(axis.substr(axis.rfind('.') + 1))) > 0;
}

absl::StatusOr<std::string> ChooseProblemAxis(const std::vector<Coordinates>& variants,
                                              const std::string& asked) {
  if (asked == kNoProblemAxis) return "";
  const std::vector<std::string> axes = AxesOf(variants);
  if (asked.empty()) {
    const auto axis = std::ranges::find_if(axes, NamesProblems);
    return axes.size() > 1 && axis != axes.end() ? *axis : "";
  }
  if (std::ranges::count(axes, asked) > 0) return asked;
  if (axes.empty()) {
    return Invalid("--by '", Printable(asked), "': there are no variants, and so no axes");
  }
  return Invalid("--by '", Printable(asked), "' is none of the axes ",
                 Printable(ListSome(axes, 20) + DidYouMean(asked, axes)));
}

Cell Cell::Of(const std::string& name, Coordinates coordinates, const std::string& by) {
  const auto on_axis = std::ranges::find(coordinates, by, &Coordinate::axis);
  if (on_axis == coordinates.end()) return {.variant = name, .method = name};
  const std::string problem = on_axis->value;
  coordinates.erase(on_axis);
  return {.variant = name, .method = NameOf(coordinates), .problem = problem};
}

absl::StatusOr<std::string> FindBaselineMethod(const std::vector<Cell>& cells,
                                               const std::string& wanted) {
  std::vector<std::string> methods;
  std::set<std::string> listed;
  for (const Cell& cell : cells) {
    if (wanted.empty() || cell.method == wanted || cell.variant == wanted) return cell.method;
    if (listed.insert(cell.method).second) methods.push_back(cell.method);
  }
  const auto has_that_value = [&](const std::string& method) {
    const Coordinates coordinates = CoordinatesInName(method);
    return coordinates.size() == 1 && coordinates[0].value == wanted;
  };
  if (std::ranges::count_if(methods, has_that_value) == 1) {
    return *std::ranges::find_if(methods, has_that_value);
  }
  if (methods.size() == 1) {
    return Invalid("--baseline '", Printable(wanted), "': there are no variants to compare");
  }
  return Invalid("--baseline '", Printable(wanted), "' is none of ",
                 Printable(ListSome(methods, 20) + DidYouMean(wanted, methods)));
}

std::vector<std::optional<size_t>> BaselinesOf(const std::vector<Cell>& cells,
                                               const std::string& method) {
  std::map<std::string, std::optional<size_t>> by_problem;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].method == method) by_problem[cells[i].problem] = i;
  }
  std::vector<std::optional<size_t>> baselines;
  baselines.reserve(cells.size());
  for (const Cell& cell : cells) baselines.push_back(by_problem[cell.problem]);
  return baselines;
}

}  // namespace seedbed
