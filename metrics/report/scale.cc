#include "metrics/report/scale.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/problems.h"
#include "metrics/read/sheet.h"

namespace seedbed::metrics {
namespace {

struct BoundsColumns {
  size_t problem = 0;
  size_t low = 0;
  size_t high = 0;
  bool by_order = false;  // Their names do not say which is the low.
};

// By their names, or else by their order if just two hold numbers.
std::optional<BoundsColumns> FindBoundsColumns(const Sheet& sheet) {
  const std::vector<std::string>& header = sheet.header();
  std::optional<size_t> low = sheet.FindColumn("low");
  std::optional<size_t> high = sheet.FindColumn("high");
  if (low.has_value() != high.has_value()) return std::nullopt;
  if (!low) {
    low = sheet.FindColumn("random");
    high = sheet.FindColumn("human");
  }
  const bool by_order = !low || !high;
  std::vector<size_t> numbers;
  std::vector<size_t> others;
  for (size_t i = 0; i < header.size(); ++i) {
    const bool is_bound =
        by_order ? sheet.HoldsNumbers(i) && !NamesProblems(header[i]) : i == low || i == high;
    (is_bound ? numbers : others).push_back(i);
  }
  // Problems may be numbered.
  if (others.empty() && numbers.size() == 3)
    return BoundsColumns{.low = 1, .high = 2, .by_order = true};
  if (numbers.size() != 2 || others.empty()) return std::nullopt;
  const auto named =
      std::ranges::find_if(others, [&](size_t i) { return NamesProblems(header[i]); });
  return BoundsColumns{.problem = named != others.end() ? *named : others[0],
                       .low = by_order ? numbers[0] : *low,
                       .high = by_order ? numbers[1] : *high,
                       .by_order = by_order};
}

}  // namespace

absl::StatusOr<Scale> Scale::Load(const std::string& source) {
  Scale scale;
  if (source == "none") return scale;
  scale.path_ = Printable(source);
  ASSIGN_OR_RETURN(const Sheet sheet, Sheet::Read(source));
  const std::optional<BoundsColumns> columns = FindBoundsColumns(sheet);
  if (!columns) {
    return Invalid(scale.path_, " needs a column of problems, and two named low and high; it has ",
                   Printable(ListSome(sheet.header(), 10)));
  }
  scale.words_ = absl::StrCat("scaled from ", sheet.header()[columns->low], " (0) to ",
                              sheet.header()[columns->high], " (1)");
  for (const Sheet::Row& row : sheet.rows()) {
    const std::string problem = Printable(row.cells[columns->problem]);
    if (problem.empty()) return sheet.Error(row, "the row names no problem");
    Bounds bounds;
    ASSIGN_OR_RETURN(bounds.low, sheet.Number(row, columns->low));
    ASSIGN_OR_RETURN(bounds.high, sheet.Number(row, columns->high));
    if (!std::isfinite(bounds.high - bounds.low)) {
      return sheet.Error(row, absl::StrCat("the bounds of '", problem, "' are not finite"));
    }
    if (bounds.low == bounds.high) {
      return sheet.Error(
          row, absl::StrCat("the low and the high of '", problem, "' are equal, at ", bounds.low,
                            "; scores are divided by their distance, so they must differ"));
    }
    // Columns in the other order would turn every verdict round.
    if (columns->by_order && bounds.low > bounds.high) {
      return sheet.Error(row, absl::StrCat("the first bound of '", problem,
                                           "' is above its second; name the column of poor scores "
                                           "low, and that of good scores high"));
    }
    const auto [known, is_new] = scale.bounds_.emplace(problem, bounds);
    if (known->second.low != bounds.low || known->second.high != bounds.high) {
      return sheet.Error(
          row, absl::StrCat("'", problem, "' has other bounds in an earlier row; keep one"));
    }
    scale.any_falls_ |= bounds.low > bounds.high;
  }
  return scale;
}

absl::Status Scale::CheckCovers(const std::vector<std::string>& problems) const {
  if (bounds_.empty()) return absl::OkStatus();
  std::vector<std::string> lacking = problems;
  std::erase_if(lacking, [&](const std::string& problem) { return Knows(problem); });
  if (lacking.empty()) return absl::OkStatus();
  std::vector<std::string> known;
  known.reserve(bounds_.size());
  for (const auto& [problem, bounds] : bounds_) known.push_back(problem);
  return Invalid(path_, " has no row for ", Printable(ListSome(lacking, 10)),
                 "; every problem needs its low and high",
                 Printable(DidYouMean(lacking[0], known)));
}

bool Scale::Falls(const std::string& problem) const {
  const auto found = bounds_.find(problem);
  return found != bounds_.end() && found->second.low > found->second.high;
}

double Scale::Apply(const std::string& problem, double score) const {
  if (bounds_.empty()) return score;
  const Bounds& bounds = bounds_.at(problem);
  return (score - bounds.low) / (bounds.high - bounds.low);
}

}  // namespace seedbed::metrics
