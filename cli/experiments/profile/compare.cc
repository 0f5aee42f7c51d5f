#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/row.h"
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "metrics/report/render/render.h"

namespace seedbed::profile {
namespace {

using Leaves = std::map<std::string, Json>;

void GatherRows(const std::string& dir, int depth_left, std::vector<Row>* rows) {
  const bool published = BaseName(DirName(dir)) == "rows";
  for (const std::string& name : ListDirectory(dir).value_or(std::vector<std::string>())) {
    const std::string path = JoinPath(dir, name);
    if (IsDirectory(path)) {
      if (depth_left > 0 && name[0] != '.') GatherRows(path, depth_left - 1, rows);
    } else if (name == kRowFile || (published && absl::EndsWith(name, ".json"))) {
      if (absl::StatusOr<Row> row = LoadRow(path); row.ok()) {
        rows->push_back(*std::move(row));
      } else {
        PrintWarning(Printable(row.status().message()));
      }
    }
  }
}

// Lists the leaves by dotted name, so that the order of keys does not matter.
void Flatten(const Json& object, const std::string& prefix, Leaves* leaves) {
  for (const auto& [key, value] : object.as_object()) {
    if (value.is_object()) {
      Flatten(value, absl::StrCat(prefix, key, "."), leaves);
    } else {
      (*leaves)[Printable(prefix + key)] = value;
    }
  }
}

Leaves TimingsOf(const Row& row) {
  Leaves timings = {{"wall_time_s", row.json["wall_time_s"]}};
  Flatten(row.json["step_timing_summary"], "", &timings);
  std::erase_if(timings, [](const auto& leaf) {
    return !leaf.second.is_number() || !std::isfinite(leaf.second.as_number());
  });
  return timings;
}

// Where there are fingerprints they alone count, since lerobot stores times beside them.
Leaves DeterministicOutputOf(const Row& row) {
  Leaves all;
  Flatten(row.json["deterministic_forward"], "", &all);
  Leaves fingerprints = all;
  std::erase_if(fingerprints,
                [](const auto& leaf) { return !absl::EndsWith(leaf.first, "fingerprint"); });
  return fingerprints.empty() ? all : fingerprints;
}

std::optional<std::vector<std::string>> DifferingLeaves(Leaves before, Leaves after) {
  if (before.empty() || after.empty()) return std::nullopt;
  for (const auto& [name, value] : before) after.try_emplace(name);
  std::vector<std::string> names;
  for (const auto& [name, value] : after) {
    if (value.Dump() != before[name].Dump()) names.push_back(name);
  }
  return names;
}

std::vector<std::string> CautionsAbout(const Row& before, const Row& after) {
  std::vector<std::string> cautions;
  if (before.id() > after.id()) cautions.emplace_back("The \"Before\" profile is the later one.");
  if (!before.succeeded()) cautions.emplace_back("The earlier profile failed.");
  if (!after.succeeded()) cautions.emplace_back("This profile failed.");
  const Json& then = before.json["spec"];
  const Json& now = after.json["spec"];
  if (then["steps"] != now["steps"] || then["train_args"] != now["train_args"]) {
    cautions.emplace_back("The spec has changed.");
  }
  if (before.json["profile_mode"] != after.json["profile_mode"]) {
    cautions.emplace_back("The profile mode has changed.");
  }
  return cautions;
}

// A copy of a row is the same profile. The id is not enough: two machines can choose one at once.
bool IsSameProfile(const Row& one, const Row& other) {
  return one.id() == other.id() && one.json["created_at"] == other.json["created_at"];
}

std::optional<double> ChangePercent(const TimingChange& timing) {
  if (timing.before == 0) return std::nullopt;
  return 100 * (timing.after - timing.before) / std::abs(timing.before);
}

}  // namespace

absl::StatusOr<std::vector<Row>> LoadEarlierRows(const std::string& path) {
  std::vector<Row> rows;
  if (IsDirectory(path)) {
    GatherRows(AbsolutePath(path), 2, &rows);
    if (rows.empty()) return Invalid("there is no ", kRowFile, " under ", path);
  } else {
    ASSIGN_OR_RETURN(rows.emplace_back(), LoadRow(path));
  }
  return rows;
}

std::optional<Comparison> Compare(const Row& row, const std::vector<Row>& earlier) {
  const auto rank = [&](const Row& other) {
    return std::tuple(other.id() < row.id(), other.succeeded(), other.id());
  };
  const Row* best = nullptr;
  for (const Row& other : earlier) {
    if (other.policy() != row.policy() || IsSameProfile(other, row)) continue;
    if (best == nullptr || rank(other) > rank(*best)) best = &other;
  }
  if (best == nullptr) return std::nullopt;
  Comparison comparison = {
      .policy = row.policy(),
      .earlier_id = best->id(),
      .differences = DifferingLeaves(DeterministicOutputOf(*best), DeterministicOutputOf(row)),
      .cautions = CautionsAbout(*best, row)};
  const Leaves before = TimingsOf(*best);
  for (const auto& [name, after] : TimingsOf(row)) {
    if (!before.contains(name)) continue;
    comparison.timings.push_back({name, before.at(name).as_number(), after.as_number()});
  }
  return comparison;
}

Json Comparison::ToJson() const {
  Json::Object changes;
  for (const TimingChange& timing : timings) {
    const std::optional<double> percent = ChangePercent(timing);
    changes.emplace_back(timing.name,
                         Json::Object{{"before", timing.before},
                                      {"after", timing.after},
                                      {"change_percent", percent ? Json(*percent) : Json()}});
  }
  return Json::Object{
      {"policy", policy},
      {"earlier_run_id", earlier_id},
      {"timings", std::move(changes)},
      {"deterministic_output_differs", differences ? Json(!differences->empty()) : Json()},
      {"cautions", Json::Array(cautions.begin(), cautions.end())}};
}

std::string Comparison::ToText() const {
  report::Table table = {.caption = absl::StrCat(policy, ", against ", earlier_id),
                         .header = {"Timing", "Before", "After", "Change"}};
  for (const TimingChange& timing : timings) {
    const std::optional<double> percent = ChangePercent(timing);
    table.rows.push_back({timing.name, FormatMeasurement(timing.before),
                          FormatMeasurement(timing.after),
                          percent ? absl::StrFormat("%+.1f%%", *percent) : "-"});
  }
  std::string verdict = "The deterministic output is missing from a row, and was not compared.";
  if (differences && differences->empty()) {
    verdict = "The deterministic output is the same.";
  } else if (differences) {
    verdict = "The deterministic output differs: " + absl::StrJoin(*differences, ", ");
  }
  return report::RenderText({.tables = {table}, .verdicts = {verdict}, .notes = cautions});
}

}  // namespace seedbed::profile
