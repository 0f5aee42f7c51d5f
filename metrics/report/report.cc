#include "metrics/report/report.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "metrics/read/keys.h"
#include "metrics/report/run_warnings.h"
#include "metrics/report/seed_summary.h"
#include "metrics/report/selection.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxFileWarnings = 20;

// For a comparison that the run's stopping rule has not made, on the key that it went by.
pb::Verdict Untested(const Comparison& comparison) {
  pb::Verdict verdict;
  verdict.set_result("untested");
  verdict.set_explanation(
      comparison.Sentence("not tested, as only the run's own sequential test allows for how its "
                          "number of seeds was chosen"));
  return verdict;
}

// Empty without a stopping rule, or where its aim was a narrow interval.
const std::string& BaselineOf(const pb::Run& run) {
  return run.verdicts().empty() ? run.stopping_rule().baseline() : run.verdicts(0).baseline();
}

Reduction ReductionOf(const pb::Run& run) {
  return Reduction::Parse(run.stopping_rule().reduce()).value_or(Reduction());
}

class ReportBuilder {
 public:
  ReportBuilder(const std::vector<pb::Run>& runs, const ReportOptions& options)
      : runs_(runs), options_(WithRuleOf(runs, options)), selection_(Select(runs, options_)) {}

  absl::StatusOr<Report> Build() && {
    report_.title = absl::StrJoin(selection_.run_labels, ", ");
    report_.reduction = options_.reduction.value_or(Reduction());
    report_.warnings = WarningsOfRuns(runs_, selection_.run_labels);
    summaries_ = SummarizeSeeds(selection_, options_);
    for (size_t i = 0; i < summaries_.size(); ++i)
      AddVariant(selection_.variants[i], summaries_[i]);
    ChooseKeys();
    if (options_.sources) report_.sources = SourcesOf(summaries_, report_.keys);
    for (size_t i = 0; i < summaries_.size(); ++i) Summarize(summaries_[i], report_.variants[i]);
    RETURN_IF_ERROR(Compare());
    if (file_warnings_ > kMaxFileWarnings) {
      report_.warnings.push_back(absl::StrCat(file_warnings_ - kMaxFileWarnings,
                                              " more problems with files are not shown"));
    }
    return std::move(report_);
  }

 private:
  void Warn(const std::string& variant, const std::string& text) {
    report_.warnings.push_back(variant.empty() ? text : absl::StrCat(variant, ": ", text));
  }

  void AddVariant(const ChosenVariant& variant, const std::vector<SeedSummary>& seeds) {
    report_.variants.push_back({.name = variant.name, .n_expected = variant.n_expected});
    for (const SeedSummary& seed : seeds) {
      seen_.insert(seed.keys_seen.begin(), seed.keys_seen.end());
      for (const std::string& warning : seed.warnings) {
        if (++file_warnings_ <= kMaxFileWarnings) report_.warnings.push_back(warning);
      }
    }
    std::ranges::copy(variant.counted.left_out, std::back_inserter(report_.left_out));
    for (const std::string& warning : variant.counted.warnings) Warn(variant.name, warning);
  }

  void ChooseKeys() {
    std::set<std::string> found;
    for (const std::vector<SeedSummary>& seeds : summaries_) {
      for (const SeedSummary& seed : seeds) {
        for (const auto& [key, series] : seed.series) found.insert(key);
      }
    }
    for (const std::string& key : selection_.keys) {
      if (found.contains(key)) {
        report_.keys.push_back(key);
      } else {
        Warn("", DescribeMissingKey(key, {seen_.begin(), seen_.end()}));
      }
    }
    report_.keys_were_named = !selection_.keys.empty();
    if (report_.keys_were_named) return;
    report_.keys.assign(found.begin(), found.end());
    SortByInterest(report_.keys);
    main_keys_ = report_.keys;
    std::erase_if(main_keys_, IsBookkeeping);
  }

  const std::vector<std::string>& MainKeys() const {
    return main_keys_.empty() ? report_.keys : main_keys_;
  }

  void Summarize(const std::vector<SeedSummary>& seeds, VariantSummary& variant) {
    for (const std::string& key : report_.keys) {
      if (std::ranges::any_of(seeds, [&](const auto& seed) { return seed.series.contains(key); })) {
        variant.metrics.push_back(SummarizeKey(seeds, key, options_.curve_points));
      }
    }
    if (options_.timing) SummarizeTiming(seeds, variant);
    for (const std::string& caution : CheckData(seeds, MainKeys(), report_.reduction)) {
      Warn(variant.name, caution);
    }
  }

  absl::StatusOr<const VariantSummary*> FindBaseline() const {
    const std::string& wanted = options_.baseline;
    std::vector<std::string> names;
    for (const VariantSummary& variant : report_.variants) {
      if (wanted.empty() || variant.name == wanted) return &variant;
      names.push_back(variant.name);
    }
    // Among several runs, the baseline may be named as its run was.
    size_t first_variant = 0;
    for (const pb::Run& run : runs_) {
      const size_t variants = SeedsByVariant(run).size();
      if (variants == 1 && AbsolutePath(run.dir()) == AbsolutePath(wanted)) {
        return &report_.variants[first_variant];
      }
      first_variant += variants;
    }
    if (names.size() == 1)
      return Invalid("--baseline '", wanted, "': there are no variants to compare");
    return Invalid("--baseline '", wanted, "' is none of ", ListSome(names, 20),
                   DidYouMean(wanted, names));
  }

  bool Minimizes(const std::string& key) const {
    if (options_.minimize) return *options_.minimize;
    for (const pb::Run& run : runs_) {
      if (run.has_stopping_rule() && std::ranges::count(run.monitor_keys(), key) > 0) {
        return run.stopping_rule().minimize();
      }
    }
    return LowerIsBetter(key);
  }

  absl::Status Compare() {
    if (report_.variants.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const VariantSummary* baseline, FindBaseline());
    for (const std::string& key : MainKeys()) {
      std::ranges::move(CompareVariants(report_.variants, *baseline, key, Minimizes(key)),
                        std::back_inserter(report_.comparisons));
    }
    for (const pb::Run& run : runs_) UseVerdictsOf(run);
    return absl::OkStatus();
  }

  void UseVerdictsOf(const pb::Run& run) {
    if (run.monitor_keys().empty() || (run.verdicts().empty() && BaselineOf(run).empty())) return;
    const std::string& key = run.monitor_keys(0);
    const bool as_judged =
        runs_.size() == 1 && report_.reduction.Name() == ReductionOf(run).Name() &&
        (!run.has_stopping_rule() || run.stopping_rule().minimize() == Minimizes(key));
    std::vector<pb::Verdict> unshown(run.verdicts().begin(), run.verdicts().end());
    bool has_plain_tests = false;
    for (Comparison& comparison : report_.comparisons) {
      const auto verdict = std::ranges::find(unshown, comparison.variant, &pb::Verdict::variant);
      if (comparison.key != key || BaselineOf(run).empty()) {
        has_plain_tests = true;
      } else if (as_judged && verdict != unshown.end() &&
                 verdict->baseline() == comparison.baseline) {
        ApplySequentialVerdict(*verdict, comparison);
        unshown.erase(verdict);
      } else {
        ApplySequentialVerdict(Untested(comparison), comparison);
      }
    }
    const std::string whose = runs_.size() == 1 ? "" : run.name() + ": ";
    for (const pb::Verdict& verdict : unshown) {
      report_.stopping.push_back(whose + verdict.explanation());
    }
    if (!run.verdicts().empty() && run.stopping_rule().max_seeds() > 0) {
      report_.stopping.push_back(absl::StrCat(whose, "The run used ", DescribeSeedsUsed(run), "."));
    }
    if (has_plain_tests) {
      Warn("", absl::StrCat(run.name(), " chose its number of seeds by looking at ", key,
                            ", which can make the p values here too small"));
    }
  }

  const std::vector<pb::Run>& runs_;
  const ReportOptions options_;
  const Selection selection_;

  std::vector<std::vector<SeedSummary>> summaries_;  // For each of report_.variants.
  std::set<std::string> seen_;
  std::vector<std::string> main_keys_;  // Those found that are not bookkeeping.
  size_t file_warnings_ = 0;
  Report report_;
};

}  // namespace

const MetricSummary* VariantSummary::Find(absl::string_view key) const {
  const auto found = std::ranges::find(metrics, key, &MetricSummary::key);
  return found == metrics.end() ? nullptr : &*found;
}

ReportOptions WithRuleOf(const std::vector<pb::Run>& runs, ReportOptions options) {
  if (runs.size() != 1) return options;
  if (!options.reduction) options.reduction = ReductionOf(runs[0]);
  // The report may be on one variant's folder.
  if (options.baseline.empty() && SeedsByVariant(runs[0]).size() > 1) {
    options.baseline = BaselineOf(runs[0]);
  }
  return options;
}

absl::StatusOr<Report> BuildReport(const std::vector<pb::Run>& runs, const ReportOptions& options) {
  return ReportBuilder(runs, options).Build();
}

std::string DescribeMissingKey(const std::string& key, std::vector<std::string> seen) {
  const std::string start = absl::StrCat("no seed has logged '", key, "'");
  if (seen.empty()) return start + ", nor any other metric; --metrics-from names a file to read";
  SortByInterest(seen);
  return absl::StrCat(start, "; the keys seen are ", ListSome(seen, 30), DidYouMean(key, seen));
}

}  // namespace seedbed::metrics
