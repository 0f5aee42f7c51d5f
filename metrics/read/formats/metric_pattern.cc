#include "metrics/read/formats/metric_pattern.h"

#include <re2/re2.h>

#include "common/base/status.h"

namespace seedbed::metrics {

absl::StatusOr<MetricPattern> MetricPattern::Parse(absl::string_view text) {
  const auto refuse = [&](const auto&... why) {
    return Invalid("--metric-pattern '", text, "' ", why...,
                   "; an example is 'score=Score is ([-.0-9]+)'");
  };
  MetricPattern pattern;
  pattern.key_ = std::string(KeyOf(text));
  if (pattern.key_.empty() || pattern.key_.size() == text.size()) return refuse("is not KEY=REGEX");
  pattern.regex_ =
      std::make_shared<RE2>(std::string(text.substr(pattern.key_.size() + 1)), RE2::Quiet);
  if (!pattern.regex_->ok()) {
    return refuse("has no valid regular expression (", pattern.regex_->error(), ")");
  }
  if (pattern.regex_->NumberOfCapturingGroups() == 0) {
    return refuse("has no group in parentheses for the value");
  }
  return pattern;
}

std::optional<absl::string_view> MetricPattern::Find(absl::string_view line) const {
  re2::StringPiece group;
  if (!RE2::PartialMatch({line.data(), line.size()}, *regex_, &group)) return std::nullopt;
  return absl::string_view(group.data(), group.size());
}

}  // namespace seedbed::metrics
