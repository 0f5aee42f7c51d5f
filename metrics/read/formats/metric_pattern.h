#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace seedbed::metrics {

// One `--metric-pattern KEY=REGEX`.
class MetricPattern {
 public:
  static absl::StatusOr<MetricPattern> Parse(absl::string_view text);
  static absl::string_view KeyOf(absl::string_view text) { return text.substr(0, text.find('=')); }

  const std::string& key() const { return key_; }

  // What the first group holds at the first match in `line`.
  std::optional<absl::string_view> Find(absl::string_view line) const;

 private:
  std::string key_;
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace seedbed::metrics
