#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

namespace seedbed::monitor {

// The scores at the lowest losses.
class LowestLosses {
 public:
  // `loss` is NaN where there was none.
  void Add(double loss, double score);

  // Both need a score. A NaN loss wins the first and ranks last in the second,
  // as in numpy's argmin and argsort.
  double ScoreAtLowest() const { return score_at_first_nan_.value_or(lowest_.front().score); }
  double MeanScoreOfLowest() const;

 private:
  struct Entry {
    double loss = 0;
    double score = 0;
  };

  std::vector<Entry> lowest_;  // Sorted; the earlier first among equals.
  std::optional<double> score_at_first_nan_;
};

// One seed's scores for one key, and the statistics that Diffusion Policy's
// multirun_metrics.py defines on them. Each costs constant time.
class ScoreHistory {
 public:
  static constexpr std::array kLossKeys = {"train_loss", "val_loss"};
  using Losses = std::array<double, kLossKeys.size()>;

  // `score` is not NaN.
  void Add(double score, const Losses& losses);

  bool empty() const { return scores_.empty(); }

  // These need a score.
  double Last() const { return scores_.back(); }
  double Max() const { return scores_[best_]; }
  double MeanAroundMax() const;
  double MaxWindowMean() const;
  const LowestLosses& ByLoss(size_t loss) const { return by_loss_[loss]; }

 private:
  // Past either end, the window repeats the score there.
  double WindowMean(size_t center) const;

  std::vector<double> scores_;
  size_t best_ = 0;
  size_t closed_windows_ = 0;  // Windows that no later score will enter.
  std::optional<double> max_closed_window_;
  std::array<LowestLosses, kLossKeys.size()> by_loss_;
};

}  // namespace seedbed::monitor
