
#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/plan/planner.h"
#include "metrics/read/keys.h"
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

std::string DescribeStoppingRule(const pb::StoppingRule& rule, int batch_size) {
  const std::string start = absl::StrCat("seeds are added ", batch_size, " at a time, up to ",
                                         rule.max_seeds(), ", until ");
  if (!rule.until_decided()) {
    return absl::StrCat(start, "the 95% interval of ", rule.key(), " is at most ", rule.ci_width(),
                        " wide");
  }
  return absl::StrCat(start, "each variant is decided against ", rule.baseline(), " on ",
                      rule.key(), ", where ", rule.minimize() ? "lower" : "higher", " is better");
}

}  // namespace

absl::Status FillInStoppingRule(const Request& request, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  if (!spec.has_stopping_rule()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckStoppingFlags(spec));
  pb::StoppingRule& rule = *spec.mutable_stopping_rule();
  const int batch_size = spec.batches(0).seeds_size();
  rule.set_key(spec.monitor_keys(0));
  if (rule.reduce().empty()) rule.set_reduce("last");
  rule.set_minimize(request.minimize.value_or(metrics::LowerIsBetter(rule.key())));
  if (rule.max_seeds() == 0) rule.set_max_seeds(std::max(kDefaultMostSeedsForWidth, batch_size));
  if (rule.until_decided()) {
    if (rule.alpha() == 0) rule.set_alpha(kDefaultAlpha);
    if (rule.baseline().empty()) rule.set_baseline(spec.variants(0).name());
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
