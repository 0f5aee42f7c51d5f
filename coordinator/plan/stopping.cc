
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/problems.h"
#include "coordinator/plan/planner.h"
#include "metrics/stats/direction.h"
#include "metrics/stats/sequential_analysis.h"

namespace seedbed::plan {
namespace {

constexpr double kDefaultAlpha = 0.05;
constexpr int kDefaultMostSeedsForWidth = 30;
constexpr int kSoundBatchForWidth = 6;

absl::Status CheckStoppingFlags(const pb::RunSpec& spec) {
  const pb::StoppingRule& rule = spec.stopping_rule();
  if (!rule.until_decided() &&
      (!rule.baseline().empty() || rule.alpha() > 0 || rule.margin() > 0)) {
    return Invalid("--baseline, --alpha and --margin need --until-decided");
  }
  if (!rule.until_decided() && rule.ci_width() == 0) {
    return Invalid(
        "--max-seeds, --reduce, --minimize and --maximize need --until-decided or --until-ci "
        "WIDTH");
  }
  if (spec.monitor_keys_size() != 1) {
    return Invalid(rule.until_decided() ? "--until-decided" : "--until-ci",
                   " needs one --monitor-key, the metric to decide by; the run has ",
                   spec.monitor_keys_size());
  }
  if (rule.until_decided() && rule.max_seeds() == 0) {
    return Invalid("--until-decided needs --max-seeds N, the most seeds that a variant may get");
  }
  return absl::OkStatus();
}

// A stopping rule must not change its mind, so for one the default is written into the spec.
absl::Status FillInProblemAxis(Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  std::vector<Coordinates> variants;
  for (const pb::Variant& variant : spec.variants()) variants.push_back(CoordinatesOf(variant));
  ASSIGN_OR_RETURN(const std::string by, ChooseProblemAxis(variants, spec.by()));
  if (spec.by().empty() && !by.empty() && spec.stopping_rule().until_decided()) {
    spec.set_by(by);
    draft->notices.push_back(absl::StrCat(
        "each ", by,
        " is taken for a different problem, and decided alone; --by none turns that off"));
  }
  return absl::OkStatus();
}

std::string DescribeStoppingRule(const pb::StoppingRule& rule, int batch_size) {
  const std::string start = absl::StrCat("seeds are added ", batch_size, " at a time, up to ",
                                         rule.max_seeds(), ", until ");
  if (!rule.until_decided()) {
    return absl::StrCat(start, "the 95% interval of ", rule.key(), " is at most ", rule.ci_width(),
                        " wide");
  }
  return absl::StrCat(
      start, "each variant is decided against ", rule.baseline(), " on ", rule.key(), ", where ",
      rule.minimize() ? "lower" : "higher",
      rule.direction_assumed() ? " is taken to be better; else pass --minimize" : " is better");
}

}  // namespace

absl::Status FillInStoppingRule(const Request& request, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  RETURN_IF_ERROR(FillInProblemAxis(draft));
  if (!spec.has_stopping_rule()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckStoppingFlags(spec));
  pb::StoppingRule& rule = *spec.mutable_stopping_rule();
  const int batch_size = spec.batches(0).seeds_size();
  rule.set_key(spec.monitor_keys(0));
  if (rule.reduce().empty()) rule.set_reduce("last");
  const metrics::Direction named = metrics::DirectionOfName(rule.key());
  rule.set_minimize(request.minimize.value_or(named == metrics::Direction::kLower));
  rule.set_direction_assumed(!request.minimize && named == metrics::Direction::kUnknown);
  if (rule.max_seeds() == 0) rule.set_max_seeds(std::max(kDefaultMostSeedsForWidth, batch_size));
  if (rule.until_decided()) {
    if (rule.alpha() == 0) rule.set_alpha(kDefaultAlpha);
    // An unknown one is left for the analysis to refuse.
    rule.set_baseline(
        FindBaselineMethod(sequential::CellsOf(spec), rule.baseline()).value_or(rule.baseline()));
  }

  ASSIGN_OR_RETURN(const sequential::SequentialAnalysis analysis,
                   sequential::SequentialAnalysis::Create(spec));
  draft->notices.push_back(Printable(DescribeStoppingRule(rule, batch_size)));
  if (rule.max_seeds() < analysis.fewest_seeds()) {
    draft->warnings.push_back(absl::StrCat("nothing can be decided with fewer than ",
                                           analysis.fewest_seeds(), " seeds; raise --max-seeds"));
  } else if (!rule.until_decided() && batch_size < kSoundBatchForWidth) {
    draft->notices.push_back(
        absl::StrCat("so few seeds can agree by chance and stop the run too soon; ",
                     kSoundBatchForWidth, " or more --seeds give a sounder interval"));
  }
  return absl::OkStatus();
}

}  // namespace seedbed::plan
