#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "metrics/monitor/score_history.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::monitor {

struct RowFormat {
  // `key` as it appears in a row.
  std::string NameOf(const std::string& key) const;

  std::string index_key = "global_step";
  bool replace_slash = true;
};

// Computes the rows of metrics/logs.json.txt one after another. A seed's
// evaluations are the steps at which it has one of the keys. Row t averages
// each seed's statistics over its evaluations 0 to t, so the shortest seed ends
// the rows.
class RowBuilder {
 public:
  // The same seeds, in the same order, in every call.
  using Seeds = std::span<const metrics::SeedMetrics* const>;

  RowBuilder(std::vector<std::string> keys, RowFormat format, Seeds seeds);

  // Whether the rows so far still follow from `seeds`. If not, start a new builder.
  bool IsCurrent(Seeds seeds) const;

  // Moves to the next row, if every seed has one.
  bool Advance(Seeds seeds);

  const std::vector<std::string>& keys() const { return keys_; }
  int64_t rows() const { return rows_; }

  // These describe the current row.
  Json Row(Seeds seeds) const;
  int64_t StepOf(size_t seed) const { return tracks_[seed].step; }

 private:
  struct KeyTrack {
    std::optional<uint64_t> revision;  // Of the series, once a point has been used.
    size_t points_used = 0;
    ScoreHistory scores;
    int64_t last_row = 0;  // The last row that had a score.
  };

  struct SeedTrack {
    std::vector<KeyTrack> keys;
    std::array<bool, ScoreHistory::kLossKeys.size()> has_loss = {};
    int64_t step = 0;
    std::string step_key;
  };

  // Whether any of the seed's evaluations, used or not, has that loss.
  bool HasLoss(const metrics::SeedMetrics& seed, size_t loss) const;
  std::optional<int64_t> NextStep(const metrics::SeedMetrics& seed, const SeedTrack& track) const;
  void UseStep(const metrics::SeedMetrics& seed, int64_t step, SeedTrack& track) const;
  void AddStatistics(size_t key, Json::Object& row) const;

  std::vector<std::string> keys_;
  RowFormat format_;
  std::vector<SeedTrack> tracks_;
  int64_t rows_ = 0;
};

}  // namespace seedbed::monitor
