#include "metrics/read/series_builder.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <span>
#include <utility>

namespace seedbed::metrics {
namespace {

constexpr size_t kNeverThinned = 100;

void EraseFromStep(std::vector<Point>& points, int64_t step) {
  points.erase(std::ranges::lower_bound(points, step, {}, &Point::step), points.end());
}

void ThinAllButNewest(std::vector<Point>& points) {
  if (points.size() <= 2 * kNeverThinned) return;
  const size_t older = points.size() - kNeverThinned;
  const std::vector<Point> kept = Thin(std::span(points).first(older), older / 4);
  // In place, since it will grow as long again.
  points.erase(std::ranges::copy(kept, points.begin()).out, points.end() - kNeverThinned);
}

}  // namespace

SeriesBuilder::SeriesBuilder() { Revise(); }

void SeriesBuilder::Revise() {
  static std::atomic<uint64_t> last = 0;
  series_.revision = ++last;
}

void SeriesBuilder::AddSample(double value, int restarts) {
  Revise();
  if (!series_.samples.empty()) {
    Average(value);
    return;
  }
  if (std::ssize(replaced_) < restarts) {
    replaced_.push_back(series_.points.back());
    series_.points.back().value = value;
    ++series_.skipped;
    return;
  }
  std::vector<Point> all;
  std::ranges::merge(replaced_, series_.points, std::back_inserter(all), {}, &Point::step,
                     &Point::step);
  series_.skipped -= std::ssize(std::exchange(replaced_, {}));
  series_.points.assign(1, all.front());
  series_.samples.assign(1, all.front());
  summed_ = 0;
  for (const Point& point : std::span(all).subspan(1)) {
    if (point.step == series_.points.back().step) {
      Average(point.value);
    } else {
      Append(point);
    }
  }
  Average(value);
}

void SeriesBuilder::Average(double value) {
  Point& last = series_.points.back();
  if (summed_ == 0) {
    sum_ = 0;
    for (auto sample = series_.samples.rbegin();
         sample != series_.samples.rend() && sample->step == last.step; ++sample, ++summed_) {
      sum_ += sample->value;
    }
  }
  series_.samples.push_back({.step = last.step, .value = value});
  sum_ += value;
  ++summed_;
  // Equal values have their own value as their mean, which a sum would round.
  if (value != last.value) last.value = sum_ / static_cast<double>(summed_);
}

bool SeriesBuilder::DropFrom(int64_t step) {
  if (empty() || series_.points.back().step < step) return false;
  const size_t before = size();
  for (std::vector<Point>* points : {&series_.points, &series_.samples, &replaced_}) {
    EraseFromStep(*points, step);
  }
  series_.skipped += static_cast<int64_t>(before - size());
  summed_ = 0;
  Revise();
  return true;
}

void SeriesBuilder::GatherAtStepZero() {
  const std::vector<Point> all = std::exchange(series_.points, {});
  Append({.step = 0, .value = all.front().value});
  for (const Point& point : std::span(all).subspan(1)) AddSample(point.value, 0);
}

void SeriesBuilder::ThinOlderPoints() {
  const size_t before = size();
  ThinAllButNewest(series_.points);
  ThinAllButNewest(series_.samples);
  replaced_.clear();
  series_.thinned |= size() < before;
  series_.skipped += static_cast<int64_t>(before - size());
  Revise();
}

void SeriesBuilder::Clear() {
  series_.points.clear();
  series_.samples.clear();
  replaced_.clear();
  series_.skipped = 0;
  series_.thinned = false;
  Revise();
}

}  // namespace seedbed::metrics
