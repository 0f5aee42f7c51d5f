#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"
#include "metrics/read/keys.h"
#include "metrics/report/render/render.h"
#include "metrics/stats/statistics.h"

namespace seedbed::report {
namespace {

using metrics::Comparison;
using metrics::Report;
using metrics::VariantSummary;

constexpr size_t kMostUnnamedKeys = 30;
constexpr size_t kMostUnnamedKeysInBrief = 3;
constexpr size_t kMostLeftOutRows = 20;
constexpr absl::string_view kUndefined = "-";

// Rounds a row's numbers alike: to four digits of the largest, or as many more
// as it takes to show two of the spread.
class Rounding {
 public:
  Rounding(double center, double spread) {
    const double scale = std::max(std::abs(center), spread);
    if (scale == 0 || !std::isfinite(scale)) return;
    const auto exponent = [](double size) {
      return static_cast<int>(std::floor(std::log10(size)));
    };
    const int digits = spread > 0 ? std::clamp(exponent(scale) - exponent(spread) + 2, 4, 12) : 4;
    scientific_ = scale < 1e-3 || scale >= 1e12;
    decimals_ = scientific_ ? digits - 1 : std::max(0, digits - 1 - exponent(scale));
  }

  std::string operator()(std::optional<double> value) const {
    if (!value || !std::isfinite(*value)) return std::string(kUndefined);
    return scientific_ ? absl::StrFormat("%.*e", decimals_, *value)
                       : absl::StrFormat("%.*f", decimals_, *value);
  }

  std::string operator()(const std::optional<metrics::Interval>& interval) const {
    if (!interval) return std::string(kUndefined);
    return absl::StrCat("[", (*this)(interval->low), ", ", (*this)(interval->high), "]");
  }

 private:
  int decimals_ = 0;
  bool scientific_ = false;
};

std::string PValue(std::optional<double> p) {
  return p ? absl::StrFormat("%#.2g", *p) : std::string(kUndefined);
}

std::string MeanAndSpread(std::vector<double> values, double factor = 1) {
  if (values.empty()) return std::string(kUndefined);
  for (double& value : values) value *= factor;
  const metrics::SampleStatistics all = metrics::Describe(values);
  const double spread = all.std.value_or(0);
  if (spread == 0 && all.mean == std::trunc(all.mean)) return absl::StrFormat("%.0f", all.mean);
  const Rounding round(all.mean, spread);
  return spread == 0 ? round(all.mean) : absl::StrCat(round(all.mean), " ± ", round(spread));
}

bool HasVariants(const Report& report) {
  return std::ranges::any_of(report.variants,
                             [](const VariantSummary& variant) { return !variant.name.empty(); });
}

void AddTable(Table table, const Report& report, Document& document) {
  if (table.rows.empty()) return;
  const auto variant = std::ranges::find(table.header, "variant") - table.header.begin();
  for (std::vector<std::string>& row : table.rows) {
    for (std::string& cell : row) cell = Printable(cell);
    if (!HasVariants(report)) row.erase(row.begin() + variant);
  }
  if (!HasVariants(report)) {
    table.header.erase(table.header.begin() + variant);
    --table.name_columns;
  }
  table.caption = Printable(table.caption);
  document.tables.push_back(std::move(table));
}

Table StatisticsTable(const Report& report, const std::vector<std::string>& keys) {
  Table table = {
      .caption = absl::StrCat("Across seeds, from each seed's ", report.reduction.InWords()),
      .header = {"metric", "variant", "n", "mean", "std", "95% interval", "median", "IQM"},
      .name_columns = 2};
  for (const std::string& key : keys) {
    for (const VariantSummary& variant : report.variants) {
      const metrics::MetricSummary* metric = variant.Find(key);
      const int n = metric != nullptr ? static_cast<int>(metric->values.size()) : 0;
      std::vector<std::string> row = {
          key, variant.name,
          n == variant.n_expected ? absl::StrCat(n) : absl::StrCat(n, " of ", variant.n_expected)};
      if (n > 0) {
        const metrics::SampleStatistics all = metrics::Describe(metric->values);
        const Rounding round(all.mean, all.std.value_or(0));
        row.insert(row.end(), {round(all.mean), round(all.std), round(all.ci95), round(all.median),
                               round(all.iqm)});
      }
      row.resize(table.header.size(), std::string(kUndefined));
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

bool IsSequential(const Comparison* result) { return !result->sequential_result.empty(); }

Table ComparisonTable(const std::vector<const Comparison*>& comparisons) {
  Table table = {.header = {"metric", "variant", "difference", "95% interval", "p (Welch)",
                            "p (Holm)", "P(better)"},
                 .name_columns = 2};
  for (const Comparison* result : comparisons) {
    table.caption = absl::StrCat("Against ", result->baseline);
    const Rounding round(result->diff, result->ci95 ? result->ci95->high - result->diff : 0);
    table.rows.push_back({result->key, result->variant,
                          (result->diff > 0 ? "+" : "") + round(result->diff), round(result->ci95),
                          PValue(result->welch ? std::optional(result->welch->p) : std::nullopt),
                          PValue(result->p_adjusted),
                          absl::StrFormat("%.2f", result->probability_of_improvement)});
  }
  if (std::ranges::all_of(comparisons, IsSequential)) {
    table.header = {"metric", "variant", "difference", "interval", "sequential test"};
    for (size_t i = 0; i < comparisons.size(); ++i) {
      table.rows[i].resize(table.header.size());
      table.rows[i].back() = comparisons[i]->sequential_result;
    }
  }
  return table;
}

Table LeftOutTable(const Report& report) {
  Table table = {
      .caption = "Left out", .header = {"variant", "task", "state", "seed"}, .name_columns = 3};
  for (const metrics::LeftOutSeed& seed : report.left_out) {
    if (table.rows.size() == kMostLeftOutRows) {
      absl::StrAppend(&table.caption, " (the first ", kMostLeftOutRows, " of ",
                      report.left_out.size(), ")");
      break;
    }
    table.rows.push_back({seed.variant, seed.name, EnumWord(seed.state), absl::StrCat(seed.seed)});
  }
  return table;
}

Document NewDocument(const Report& report) {
  Document document = {.title = Printable(report.title)};
  for (const std::string& warning : report.warnings)
    document.warnings.push_back(Printable(warning));
  return document;
}

std::vector<const Comparison*> ComparisonsOn(const Report& report,
                                             const std::vector<std::string>& keys) {
  std::vector<const Comparison*> comparisons;
  for (const Comparison& result : report.comparisons) {
    if (std::ranges::count(keys, result.key) > 0) comparisons.push_back(&result);
  }
  return comparisons;
}

void AddVerdicts(const std::vector<const Comparison*>& comparisons, Document& document) {
  std::set<std::string> keys;
  bool any_finding = false;
  for (const Comparison* result : comparisons) {
    document.verdicts.push_back(Printable(result->verdict));
    keys.insert(result->key);
    any_finding |= result->significant;
  }
  if (any_finding && keys.size() > 1) {
    document.notes.emplace_back(
        "Each metric's p values stand alone, and among many metrics some will differ by chance. "
        "Trust the one that you chose beforehand.");
  }
}

}  // namespace

Document StatisticsDocument(const Report& report) {
  Document document = NewDocument(report);
  document.keys = report.keys;
  if (!report.keys_were_named && document.keys.size() > 1) {
    std::erase(document.keys, "epoch");
    if (document.keys.size() > kMostUnnamedKeys) {
      document.notes.push_back(
          absl::StrCat(document.keys.size() - kMostUnnamedKeys,
                       " more metrics are not shown; --key picks any, and CSV and JSON have all."));
      document.keys.resize(kMostUnnamedKeys);
    }
  }
  const std::vector<const Comparison*> comparisons = ComparisonsOn(report, document.keys);
  AddTable(StatisticsTable(report, document.keys), report, document);
  AddTable(ComparisonTable(comparisons), report, document);
  AddTable(LeftOutTable(report), report, document);
  AddVerdicts(comparisons, document);
  for (const std::string& line : report.stopping) document.verdicts.push_back(Printable(line));
  return document;
}

Document BriefDocument(const Report& report) {
  Document document = NewDocument(report);
  document.keys = report.keys;
  if (!report.keys_were_named) {
    std::erase_if(document.keys, metrics::IsBookkeeping);
    document.keys.resize(std::min(document.keys.size(), kMostUnnamedKeysInBrief));
  }
  if (document.keys.empty()) return document;
  AddTable(StatisticsTable(report, document.keys), report, document);
  std::vector<const Comparison*> comparisons =
      ComparisonsOn(report, report.keys_were_named ? document.keys : std::vector{document.keys[0]});
  std::erase_if(comparisons, IsSequential);  // The run's outcome, which follows, gives those.
  AddVerdicts(comparisons, document);
  return document;
}

Document SourcesDocument(const Report& report) {
  Table table = {.caption = "Where each key was read, with its values over all seeds",
                 .header = {"metric", "file", "steps from", "seeds", "read", "skipped"},
                 .name_columns = 3};
  for (const metrics::KeySource& source : report.sources) {
    table.rows.push_back({Printable(source.key), Printable(source.file),
                          source.step_key.empty() ? "(counted)" : Printable(source.step_key),
                          absl::StrCat(source.seeds), absl::StrCat(source.read),
                          absl::StrCat(source.skipped)});
  }
  Document document = NewDocument(report);
  if (!table.rows.empty()) document.tables.push_back(std::move(table));
  AddTable(LeftOutTable(report), report, document);
  return document;
}

Document TimingDocument(const Report& report) {
  Table table = {
      .caption = "Time by component, as mean ± standard deviation across seeds",
      .header = {"variant", "component", "n", "seconds", "calls", "ms a call", "% of wall time"},
      .name_columns = 2};
  for (const VariantSummary& variant : report.variants) {
    for (const metrics::ComponentTiming& part : variant.timing) {
      table.rows.push_back({variant.name, part.name, absl::StrCat(part.seconds.size()),
                            MeanAndSpread(part.seconds), MeanAndSpread(part.calls),
                            MeanAndSpread(part.ms_per_call), MeanAndSpread(part.wall_share, 100)});
    }
    if (variant.wall_seconds.empty()) continue;
    table.rows.push_back({variant.name, "(wall time)", absl::StrCat(variant.wall_seconds.size()),
                          MeanAndSpread(variant.wall_seconds), "", "", "100"});
  }
  Document document = NewDocument(report);
  AddTable(std::move(table), report, document);
  AddTable(LeftOutTable(report), report, document);
  return document;
}

}  // namespace seedbed::report
