
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/json.h"
#include "common/base/table.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {
namespace {

// The size of run.json with some thousands of seeds.
constexpr int64_t kLargeRecordBytes = 8 << 20;

// Whether the monitor of the variant in `dir` found metrics; absent if none ran.
std::optional<bool> MonitorFoundMetrics(const std::string& dir) {
  const absl::StatusOr<Json> summary = Json::Parse(ReadFile(SummaryPath(dir)).value_or(""));
  if (!summary.ok()) return std::nullopt;
  return !(*summary)["variants"].at(0)["metrics"].as_object().empty();
}

// Searching every seed of a huge run again would delay its end for nothing.
bool IsWorthReading(const std::string& run_dir) {
  if (const std::optional<bool> found = MonitorFoundMetrics(run_dir)) return *found;
  if (FileSystem::Real().StampOf(RecordPath(run_dir)).bytes < kLargeRecordBytes) return true;
  if (Exists(JoinPath(run_dir, SeedName(0)))) return false;
  return std::ranges::any_of(ListDirectory(run_dir).value_or(std::vector<std::string>()),
                             [&](const std::string& name) {
                               return MonitorFoundMetrics(JoinPath(run_dir, name)).value_or(false);
                             });
}

std::string TextTable(const Table& table) {
  std::vector<std::vector<std::string>> rows = table.rows;
  rows.insert(rows.begin(), table.header);
  if (table.bold.empty())
    return table.caption + "\n" + FormatColumns(rows, "  ", table.name_columns);
  const std::vector<std::vector<size_t>> padding = table.Padding();
  for (size_t column = table.name_columns; column < table.header.size(); ++column) {
    rows[0][column] += "  ";
    for (size_t row = 0; row < table.rows.size(); ++row) {
      absl::StrAppend(&rows[row + 1][column], table.bold.contains({row, column}) ? " *" : "  ",
                      std::string(padding[row][column], ' '));
    }
  }
  return absl::StrCat(table.caption, "; * marks ", table.bold_means, "\n",
                      FormatColumns(rows, "  ", table.name_columns));
}

}  // namespace

std::string RenderText(const Document& document) {
  std::vector<std::string> blocks;
  blocks.reserve(document.tables.size());
  for (const Table& table : document.tables) {
    blocks.push_back(TextTable(table));
  }
  for (const std::vector<std::string>* lines : {&document.verdicts, &document.notes}) {
    if (!lines->empty()) blocks.push_back(absl::StrJoin(*lines, "\n") + "\n");
  }
  return absl::StrJoin(blocks, "\n");
}

std::string BriefReport(const std::string& run_dir) {
  if (!IsWorthReading(run_dir)) return "";
  auto runs = metrics::LoadRuns(run_dir);
  if (!runs.ok()) return "";
  for (pb::Run& run : *runs) run.clear_warnings();  // They follow, with the run's outcome.
  const absl::StatusOr<metrics::Report> report = metrics::BuildReport(*runs, {});
  if (!report.ok()) return "";
  const Document document = BriefDocument(*report);
  if (document.tables.empty()) return "";
  std::string text = RenderText(document);
  for (const std::string& warning : document.warnings)
    absl::StrAppend(&text, "warning: ", warning, "\n");
  return text;
}

}  // namespace seedbed::report
