#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/experiments/bench/bench.h"
#include "cli/experiments/python.h"
#include "cli/experiments/replay.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "metrics/report/render/render.h"

namespace seedbed {

absl::string_view VersionsScript();

namespace bench {
namespace {

constexpr int64_t kVersionsTimeoutMs = 60'000;

std::string DescribeHardware(const pb::Machine& machine) {
  std::map<std::string, int> cards;
  for (const pb::Gpu& gpu : machine.gpus()) {
    std::string card = gpu.model().empty() ? "GPU" : gpu.model();
    if (gpu.memory_bytes() > 0) absl::StrAppend(&card, " (", FormatBytes(gpu.memory_bytes()), ")");
    ++cards[card];
  }
  std::string text = absl::StrCat(machine.name(), ": ", FormatMillis(machine.cpu_millis()),
                                  " CPUs, ", FormatBytes(machine.memory_bytes()));
  for (const auto& [card, count] : cards) absl::StrAppend(&text, ", ", count, " x ", card);
  return text;
}

// A benchmark uses several workers only if one was lost, or if a repeat spans them.
std::string DescribeWorkersUsed(const pb::Run& run, const std::vector<pb::Machine>& machines) {
  std::set<std::string> names;
  for (const pb::Task& task : run.tasks()) {
    for (const pb::Attempt& attempt : task.attempts()) {
      names.insert(attempt.worker());
      names.insert(attempt.workers().begin(), attempt.workers().end());
    }
  }
  return absl::StrJoin(names, "; ", [&](std::string* out, const std::string& name) {
    const auto machine = std::ranges::find(machines, name, &pb::Machine::name);
    *out += machine == machines.end() ? name : DescribeHardware(*machine);
  });
}

// A narrow interval must not read as [0, 0].
std::string FormatPercent(double percent) {
  return absl::StrFormat("%.*f", std::fabs(percent) < 9.95 ? 1 : 0, percent);
}

std::string IntervalCell(const std::optional<metrics::Interval>& interval,
                         std::string (*format)(double)) {
  if (!interval) return "-";
  return absl::StrCat("[", format(interval->low), ", ", format(interval->high), "]");
}

std::vector<std::string> ResultCells(const Results& results, const VariationResult& row) {
  const auto target = row.Describe(results.keys[0]);
  const bool repeated = results.repeats > 1;
  const char* const absent = row.failures.empty() ? "unfinished" : "failed";
  std::vector<std::string> cells = {row.variation.Label(),
                                    target ? FormatMeasurement(target->mean) : absent};
  if (repeated) {
    cells.push_back(IntervalCell(target ? target->ci95 : std::nullopt, FormatMeasurement));
  }
  cells.push_back(row.diff_percent ? absl::StrCat(*row.diff_percent) : "-");
  if (repeated) {
    cells.push_back(IntervalCell(row.diff_percent_ci95, FormatPercent));
    cells.push_back(absl::StrCat(target ? target->n : 0, "/", results.repeats));
  }
  for (size_t i = 1; i < results.keys.size(); ++i) {
    const auto other = row.Describe(results.keys[i]);
    cells.push_back(other ? FormatMeasurement(other->mean) : "-");
  }
  return cells;
}

report::Table ResultsTable(const Results& results) {
  report::Table table = {.caption = "Results",
                         .header = {"Variation", Printable(results.keys[0]), "Diff %"}};
  if (results.repeats > 1) {
    table.header.insert(table.header.end() - 1, "95% CI");
    table.header.insert(table.header.end(), {"95% CI of diff", "Repeats"});
  }
  for (size_t i = 1; i < results.keys.size(); ++i) {
    table.header.push_back(Printable(results.keys[i]));
  }
  for (const VariationResult& row : results.rows) table.rows.push_back(ResultCells(results, row));
  return table;
}

std::vector<std::string> ResultNotes(const Results& results) {
  std::vector<std::string> notes;
  if (results.baseline) {
    const VariationResult& baseline = results.rows[*results.baseline];
    notes.push_back("Baseline: " + baseline.variation.Label());
    if (!baseline.diff_percent) {
      notes.back() += baseline.values.empty() ? ", which has no result" : ", whose mean is 0";
      notes.back() += ", so there are no percentages";
    }
    for (const std::string& key : results.keys) {
      const auto has_key = [&](const VariationResult& row) { return row.values.contains(key); };
      if (std::ranges::any_of(results.rows, has_key)) continue;
      notes.push_back(absl::StrCat("No repeat gave a number for ", Printable(key)));
    }
  }
  for (const VariationResult& row : results.rows) {
    if (row.failures.empty()) continue;
    notes.push_back(absl::StrCat(row.variation.Label(), " failed ", row.failures.size(), " of ",
                                 Count(results.repeats, "time"), ": ", row.failures[0]));
  }
  return notes;
}

}  // namespace

Json DescribeSetup(const pb::Run& run, const std::vector<pb::Machine>& machines,
                   const std::string& python) {
  Json setup;
  setup.Set("date",
            absl::FormatTime("%Y-%m-%d %H:%M:%S %Z", absl::FromUnixMillis(run.created_at_ms()),
                             absl::LocalTimeZone()));
  setup.Set("hardware", DescribeWorkersUsed(run, machines));
  // This machine's Python says nothing of a guest's.
  const Json versions =
      std::ranges::any_of(machines, [](const pb::Machine& it) { return it.guest(); })
          ? Json()
          : AskPython(python, VersionsScript(), Json(), kVersionsTimeoutMs).value_or(Json());
  for (const auto& [name, version] : versions.as_object()) setup.Set(name, version);
  setup.Set("seedbed", Version());
  return setup;
}

std::string WriteUp(const Results& results, const Json& setup, const std::string& replay) {
  const report::Document console = {.title = "Benchmark of " + Printable(results.keys[0]),
                                    .tables = {ResultsTable(results)},
                                    .notes = ResultNotes(results)};
  report::Table facts = {.caption = "Setup", .header = {"Item", "Value"}, .name_columns = 2};
  for (const auto& [name, value] : setup.as_object()) {
    facts.rows.push_back({Printable(name), Printable(value.as_string())});
  }
  report::Document markdown = console;
  markdown.tables.push_back(facts);
  return absl::StrCat("----- Markdown, to paste -----\n\n", report::RenderMarkdown(markdown), "\n",
                      CodeBlock(replay), "\n----- end of Markdown -----\n\n",
                      report::RenderText(console));
}

}  // namespace bench
}  // namespace seedbed
