#include "metrics/monitor/score_history.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace seedbed::monitor {
namespace {

// The k of every statistic, and how a window of k lies about its center.
constexpr size_t kWindow = 10;
constexpr size_t kBeforeCenter = 5;
constexpr size_t kFromCenter = kWindow - kBeforeCenter;

}  // namespace

void LowestLosses::Add(double loss, double score) {
  if (std::isnan(loss) && !score_at_first_nan_) score_at_first_nan_ = score;
  const auto worse = std::ranges::find_if(lowest_, [&](const Entry& entry) {
    return !std::isnan(loss) && (std::isnan(entry.loss) || entry.loss > loss);
  });
  lowest_.insert(worse, {.loss = loss, .score = score});
  if (lowest_.size() > kWindow) lowest_.pop_back();
}

double LowestLosses::MeanScoreOfLowest() const {
  double sum = 0;
  for (const Entry& entry : lowest_) sum += entry.score;
  return sum / static_cast<double>(lowest_.size());
}

void ScoreHistory::Add(double score, const Losses& losses) {
  scores_.push_back(score);
  if (score > Max()) best_ = scores_.size() - 1;
  for (size_t i = 0; i < losses.size(); ++i) by_loss_[i].Add(losses[i], score);
  if (closed_windows_ + kFromCenter <= scores_.size()) {
    const double mean = WindowMean(closed_windows_++);
    max_closed_window_ = std::fmax(max_closed_window_.value_or(mean), mean);
  }
}

double ScoreHistory::MeanAroundMax() const {
  const size_t end = std::min(best_ + kFromCenter, scores_.size());
  const size_t start = end - std::min(end, kWindow);
  return std::accumulate(scores_.begin() + start, scores_.begin() + end, 0.0) / (end - start);
}

double ScoreHistory::MaxWindowMean() const {
  double most = max_closed_window_.value_or(-HUGE_VAL);
  for (size_t i = closed_windows_; i < scores_.size(); ++i) most = std::fmax(most, WindowMean(i));
  return most;
}

double ScoreHistory::WindowMean(size_t center) const {
  double sum = 0;
  for (size_t i = center; i < center + kWindow; ++i) {
    sum += scores_[std::min(i - std::min(i, kBeforeCenter), scores_.size() - 1)];
  }
  return sum / kWindow;
}

}  // namespace seedbed::monitor
