#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "metrics/read/seed_metrics.h"
#include "tests/metrics/expectations.h"

namespace seedbed::metrics {

// One seed, whose directory is seed/ and whose output is in the files stdout and stderr.
class SeedMetricsTest : public testing::Test {
 protected:
  SeedMetricsTest() { Follow({}); }

  void Follow(ReadOptions options) {
    seed_.emplace(TaskFiles{box_.Path("seed"), box_.Path("stdout"), box_.Path("stderr")},
                  std::move(options));
  }
  void Write(const std::string& name, const std::string& text) { box_.Write("seed/" + name, text); }
  void Append(const std::string& name, const std::string& text) {
    std::ofstream(box_.Path("seed/" + name), std::ios::app) << text;
  }
  Points Read(const std::string& key, Writer writer = Writer::kRunning) {
    seed_->Poll(writer);
    return seed_->Find(key) != nullptr ? seed_->Find(key)->points : Points();
  }
  // Every value, where Read() gives the mean of those at one step.
  Points Values(const std::string& key) {
    seed_->Poll(Writer::kSucceeded);
    return seed_->Find(key) != nullptr ? seed_->Find(key)->values() : Points();
  }
  std::string Keys() {
    seed_->Poll();
    return absl::StrJoin(seed_->series(), " ",
                         [](std::string* out, const auto& entry) { *out += entry.first; });
  }

  Sandbox box_;
  std::optional<SeedMetrics> seed_;
};

}  // namespace seedbed::metrics
