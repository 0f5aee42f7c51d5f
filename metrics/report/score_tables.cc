#include "metrics/report/score_tables.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/run/coordinates.h"
#include "common/rundir/layout.h"
#include "metrics/read/formats/cells.h"
#include "metrics/read/sheet.h"

namespace seedbed::metrics {
namespace {

using Column = std::optional<size_t>;

// What each column of a table means.
struct TableLayout {
  explicit TableLayout(const Sheet& sheet);

  Column run, variant, seed, task, key, step;
  std::vector<size_t> axes;
  std::vector<size_t> values;
  bool is_long = false;  // Its one column of values is called `value`.
};

TableLayout::TableLayout(const Sheet& sheet)
    : run(sheet.FindColumn("run")),
      variant(sheet.FindColumn("variant")),
      seed(sheet.FindColumn("seed")),
      key(sheet.FindColumn("key")),
      step(sheet.FindColumn("step")) {
  const Column value = sheet.FindColumn("value");
  is_long = value.has_value();
  if (!key) key = sheet.FindColumn("metric");
  if (!is_long) key.reset();
  // Papers number their seeds as runs, and call their problems tasks.
  if (!seed && run && sheet.HoldsNumbers(*run)) seed = std::exchange(run, std::nullopt);
  for (size_t i = 0; i < sheet.header().size(); ++i) {
    const auto names_a_seed = [&](const Sheet::Row& row) {
      return IndexOfSeed(row.cells[i]).has_value();
    };
    if (sheet.header()[i] == "task" && std::ranges::all_of(sheet.rows(), names_a_seed)) task = i;
  }
  const size_t first_measure =
      seed || step ? std::min(seed.value_or(SIZE_MAX), step.value_or(SIZE_MAX)) : 0;
  std::vector<size_t> early_numbers;
  for (size_t i = 0; i < sheet.header().size(); ++i) {
    if (i == run || i == variant || i == seed || i == task || i == key || i == step) continue;
    const bool numbers = !is_long && sheet.HoldsNumbers(i);
    (i == value || (numbers && i >= first_measure) ? values : axes).push_back(i);
    if (numbers) early_numbers.push_back(i);
  }
  // As in `algo,game,score,seed`.
  if (values.empty() && !early_numbers.empty()) {
    values.push_back(early_numbers.back());
    std::erase(axes, values[0]);
  }
}

// Without the apostrophe that keeps a spreadsheet from taking a name for a formula.
std::string NameIn(const Sheet::Row& row, Column column) {
  if (!column) return "";
  const std::string& cell = row.cells[*column];
  const bool guarded = cell.size() > 1 && cell[0] == '\'' && absl::StrContains("=+-@", cell[1]);
  return Printable(cell.substr(guarded ? 1 : 0));
}

bool IsTableFile(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".csv") || absl::EndsWithIgnoreCase(path, ".tsv");
}

std::string StemOf(const std::string& path) {
  const std::string name = BaseName(AbsolutePath(path));
  return Printable(IsTableFile(name) ? name.substr(0, name.rfind('.')) : name);
}

// The tables in a folder and in its folders, each with what its path says of its rows.
std::vector<std::pair<std::string, Coordinates>> TablesIn(const std::string& dir) {
  std::vector<std::pair<std::string, Coordinates>> tables;
  const auto paths_in = [](const std::string& folder) {
    std::vector<std::string> paths;
    for (const std::string& name : ListDirectory(folder).value_or(std::vector<std::string>())) {
      if (name[0] != '.') paths.push_back(JoinPath(folder, name));
    }
    std::ranges::sort(paths, {}, StemOf);
    return paths;
  };
  for (const std::string& path : paths_in(dir)) {
    if (IsTableFile(path)) tables.push_back({path, {{"problem", StemOf(path)}}});
    for (const std::string& inner : paths_in(path)) {
      if (IsTableFile(inner))
        tables.push_back({inner, {{"method", StemOf(path)}, {"problem", StemOf(inner)}}});
    }
  }
  return tables;
}

// Puts the values in the order of their steps, and averages those that share one.
void Settle(Series& series) {
  if (series.points.empty()) series.points.push_back({.step = 0, .value = *series.final_value});
  std::vector<Point> values = std::move(series.points);
  std::ranges::stable_sort(values, {}, &Point::step);
  series.points.clear();
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    double sum = 0;
    for (; end < values.size() && values[end].step == values[first].step; ++end)
      sum += values[end].value;
    series.points.push_back(
        {.step = values[first].step, .value = sum / static_cast<double>(end - first)});
  }
  if (series.points.size() < values.size()) series.samples = std::move(values);
}

}  // namespace

// Gathers the rows of one table, or of one folder's tables.
class ScoreTables::Reader {
 public:
  Reader(ScoreTables& tables, std::string path, std::string usual_key)
      : curves_(tables.curves_),
        first_id_(curves_.size()),
        path_(std::move(path)),
        usual_key_(std::move(usual_key)) {}

  absl::Status Add(const Sheet& sheet, const Coordinates& of_file) {
    const TableLayout layout(sheet);
    if (layout.values.empty()) {
      return Invalid(Printable(path_),
                     " has no scores; it needs a column named value, or one of numbers");
    }
    for (const Sheet::Row& row : sheet.rows()) RETURN_IF_ERROR(AddRow(sheet, layout, row, of_file));
    return absl::OkStatus();
  }

  std::vector<pb::Run> Finish() && {
    for (size_t id = first_id_; id < curves_.size(); ++id) {
      for (auto& [key, series] : curves_[id]) Settle(series);
    }
    return std::move(runs_);
  }

 private:
  struct KnownVariant {
    size_t run = 0;
    std::map<std::string, size_t> seeds;  // Their task ids.
  };

  static Coordinates CoordinatesOfRow(const Sheet& sheet, const TableLayout& layout,
                                      const Sheet::Row& row, Coordinates all) {
    for (Coordinate& named : CoordinatesInName(NameIn(row, layout.variant)))
      all.push_back(std::move(named));
    for (const size_t column : layout.axes) {
      // An export writes `axis.task` for an axis whose name a column has already.
      Coordinate given = {Printable(absl::StripPrefix(sheet.header()[column], "axis.")),
                          NameIn(row, column)};
      if (!given.value.empty() && ValueOn(all, given.axis) == nullptr)
        all.push_back(std::move(given));
    }
    return all;
  }

  KnownVariant& VariantOf(const std::string& run_name, const std::string& name,
                          const Coordinates& coordinates) {
    const auto [known, is_new] = variants_.try_emplace({run_name, name});
    if (!is_new) return known->second;
    known->second.run = std::ranges::find(runs_, run_name, &pb::Run::name) - runs_.begin();
    if (known->second.run == runs_.size()) {
      runs_.emplace_back().set_name(run_name);
      runs_.back().set_dir(path_);
    }
    pb::VariantRecord& record = *runs_[known->second.run].add_variants();
    record.set_name(name);
    for (const auto& [axis, value] : coordinates) {
      pb::Coordinate& kept = *record.add_coordinates();
      kept.set_axis(axis);
      kept.set_value(value);
    }
    return known->second;
  }

  // Returns its task's id.
  size_t SeedOf(const Sheet& sheet, const TableLayout& layout, const Sheet::Row& row,
                const Coordinates& of_file) {
    const Coordinates coordinates = CoordinatesOfRow(sheet, layout, row, of_file);
    const std::string name = NameOf(coordinates);
    KnownVariant& variant =
        VariantOf(layout.run ? NameIn(row, layout.run) : stem_, name, coordinates);
    const std::string seed = NameIn(row, layout.seed);
    const std::string task_name = NameIn(row, layout.task);
    // With nothing to tell seeds apart, the rows of a curve are one seed, and other rows one each.
    const bool row_is_seed = !layout.seed && !layout.task && !layout.step && !layout.key;
    const size_t index = variant.seeds.size();
    const auto [known, is_new] = variant.seeds.try_emplace(
        row_is_seed ? absl::StrCat(index) : absl::StrCat(seed, " ", task_name), curves_.size());
    if (!is_new) return known->second;
    curves_.emplace_back();
    pb::Task& task = *runs_[variant.run].add_tasks();
    task.set_id(static_cast<int>(known->second));
    task.set_name(layout.task ? task_name : SeedName(static_cast<int>(index)));
    task.set_variant(name);
    task.set_state(pb::STATE_SUCCEEDED);
    if (int64_t number = 0; absl::SimpleAtoi(absl::StripSuffix(seed, ".0"), &number))
      task.set_seed(number);
    return known->second;
  }

  absl::Status AddRow(const Sheet& sheet, const TableLayout& layout, const Sheet::Row& row,
                      const Coordinates& of_file) {
    if (layout.seed && !layout.task && IsMissingCell(row.cells[*layout.seed])) {
      return sheet.Error(row, "the row has no seed; remove it if it holds totals or a note");
    }
    std::optional<int64_t> step;
    if (layout.step && !IsMissingCell(row.cells[*layout.step])) {
      ASSIGN_OR_RETURN(const double number, sheet.Number(row, *layout.step));
      if (number != std::trunc(number) || std::abs(number) > 0x1p53) {
        return sheet.Error(
            row, absl::StrCat("the step ", row.cells[*layout.step], " is not a whole number"));
      }
      step = static_cast<int64_t>(number);
    }
    const size_t id = SeedOf(sheet, layout, row, of_file);
    for (const size_t column : layout.values) {
      if (IsMissingCell(row.cells[column])) continue;
      ASSIGN_OR_RETURN(const double value, sheet.Number(row, column));
      const std::string key = layout.key       ? NameIn(row, layout.key)
                              : layout.is_long ? usual_key_
                                               : sheet.header()[column];
      Series& series = curves_[id][key];
      series.file = stem_;
      if (step) {
        series.points.push_back({.step = *step, .value = value});
        series.step_key = "step";
      } else if (!series.final_value) {
        series.final_value = value;
      } else {
        return sheet.Error(row, absl::StrCat("the seed has a value of '", key,
                                             "' already; what tells the rows apart needs a column "
                                             "before the seed's, or one named step"));
      }
    }
    return absl::OkStatus();
  }

  std::vector<std::map<std::string, Series>>& curves_;
  const size_t first_id_;
  const std::string path_;
  const std::string stem_ = StemOf(path_);
  const std::string usual_key_;
  std::vector<pb::Run> runs_;
  std::map<std::pair<std::string, std::string>, KnownVariant> variants_;  // By run and name.
};

absl::StatusOr<std::vector<pb::Run>> ScoreTables::Load(const std::string& path,
                                                       const std::string& usual_key) {
  Reader reader(*this, path, usual_key);
  if (IsDirectory(path)) {
    // Other files, such as bounds, may lie beside the results.
    for (const auto& [file, coordinates] : TablesIn(path)) {
      ASSIGN_OR_RETURN(const Sheet sheet, Sheet::Read(file));
      if (sheet.FindColumn("seed")) RETURN_IF_ERROR(reader.Add(sheet, coordinates));
    }
  } else {
    ASSIGN_OR_RETURN(const Sheet sheet, Sheet::Read(path));
    RETURN_IF_ERROR(reader.Add(sheet, {}));
  }
  std::vector<pb::Run> runs = std::move(reader).Finish();
  if (runs.empty()) return absl::NotFoundError(path + " has no tables of seeds");
  paths_.insert(path);
  std::set<std::string> keys;
  for (const std::map<std::string, Series>& seed : curves_) {
    for (const auto& [key, series] : seed) keys.insert(key);
  }
  keys_.assign(keys.begin(), keys.end());
  return runs;
}

SeriesMap ScoreTables::CurvesOf(const pb::Task& task) const {
  SeriesMap curves;
  for (const auto& [key, series] : curves_[task.id()]) curves[key] = &series;
  return curves;
}

}  // namespace seedbed::metrics
