#include "metrics/monitor/row_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace seedbed::monitor {
namespace {

using metrics::SeedMetrics;
using metrics::Series;

std::optional<double> ValueAt(const SeedMetrics& seed, absl::string_view key, int64_t step) {
  const Series* series = seed.Find(key);
  return series != nullptr ? series->At(step) : std::nullopt;
}

Json WholeIfItIs(double value) {
  const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
  return whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

}  // namespace

std::string RowFormat::NameOf(const std::string& key) const {
  return replace_slash ? absl::StrReplaceAll(key, {{"/", "_"}}) : key;
}

RowBuilder::RowBuilder(std::vector<std::string> keys, RowFormat format, Seeds seeds)
    : keys_(std::move(keys)), format_(std::move(format)), tracks_(seeds.size()) {
  for (size_t i = 0; i < seeds.size(); ++i) {
    SeedTrack& track = tracks_[i];
    track.keys.resize(keys_.size());
    for (size_t loss = 0; loss < track.has_loss.size(); ++loss) {
      track.has_loss[loss] = HasLoss(*seeds[i], loss);
    }
  }
}

bool RowBuilder::IsCurrent(Seeds seeds) const {
  for (size_t i = 0; i < seeds.size(); ++i) {
    const SeedTrack& track = tracks_[i];
    for (size_t key = 0; key < keys_.size(); ++key) {
      const Series* series = seeds[i]->Find(keys_[key]);
      const std::optional<uint64_t>& used = track.keys[key].revision;
      if (used && (series == nullptr || series->revision != used)) return false;
    }
    for (size_t loss = 0; loss < track.has_loss.size(); ++loss) {
      if (track.has_loss[loss] != HasLoss(*seeds[i], loss)) return false;
    }
    const std::optional<int64_t> next = NextStep(*seeds[i], track);
    if (rows_ > 0 && next && *next <= track.step) return false;  // It belongs in an earlier row.
  }
  return true;
}

bool RowBuilder::Advance(Seeds seeds) {
  std::vector<int64_t> steps;
  for (size_t i = 0; i < seeds.size(); ++i) {
    const std::optional<int64_t> step = NextStep(*seeds[i], tracks_[i]);
    if (!step) return false;
    steps.push_back(*step);
  }
  if (steps.empty()) return false;
  for (size_t i = 0; i < seeds.size(); ++i) UseStep(*seeds[i], steps[i], tracks_[i]);
  ++rows_;
  return true;
}

Json RowBuilder::Row(Seeds seeds) const {
  Json::Object row;
  const SeedTrack& first = tracks_.front();
  if (!first.step_key.empty() && first.step_key != "epoch") {
    row.emplace_back(first.step_key == format_.index_key ? first.step_key : "global_step",
                     first.step);
  }
  if (const std::optional<double> epoch = ValueAt(*seeds.front(), "epoch", first.step)) {
    row.emplace_back("epoch", WholeIfItIs(*epoch));
  }
  for (size_t key = 0; key < keys_.size(); ++key) AddStatistics(key, row);
  return row;
}

bool RowBuilder::HasLoss(const SeedMetrics& seed, size_t loss) const {
  const Series* losses = seed.Find(ScoreHistory::kLossKeys[loss]);
  return losses != nullptr && std::ranges::any_of(losses->points, [&](const metrics::Point& point) {
           return std::ranges::any_of(keys_, [&](const std::string& key) {
             return ValueAt(seed, key, point.step).has_value();
           });
         });
}

std::optional<int64_t> RowBuilder::NextStep(const SeedMetrics& seed, const SeedTrack& track) const {
  std::optional<int64_t> next;
  for (size_t key = 0; key < keys_.size(); ++key) {
    const Series* series = seed.Find(keys_[key]);
    const size_t used = track.keys[key].points_used;
    if (series == nullptr || used >= series->points.size()) continue;
    const int64_t step = series->points[used].step;
    next = std::min(next.value_or(step), step);
  }
  return next;
}

void RowBuilder::UseStep(const SeedMetrics& seed, int64_t step, SeedTrack& track) const {
  ScoreHistory::Losses losses = {};
  for (size_t loss = 0; loss < losses.size(); ++loss) {
    losses[loss] = ValueAt(seed, ScoreHistory::kLossKeys[loss], step)
                       .value_or(std::numeric_limits<double>::quiet_NaN());
  }
  track.step = step;
  for (size_t key = 0; key < keys_.size(); ++key) {
    const Series* series = seed.Find(keys_[key]);
    KeyTrack& own = track.keys[key];
    if (series == nullptr || own.points_used >= series->points.size()) continue;
    const metrics::Point& point = series->points[own.points_used];
    if (point.step != step) continue;
    own.revision = series->revision;
    ++own.points_used;
    track.step_key = series->step_key;
    if (std::isnan(point.value)) continue;
    own.scores.Add(point.value, losses);
    own.last_row = rows_;
  }
}

void RowBuilder::AddStatistics(size_t key, Json::Object& row) const {
  const std::string name = format_.NameOf(keys_[key]);
  // Over the seeds that have a score, and `loss` if one is given.
  const auto mean = [&](std::optional<size_t> loss, const auto& of) -> std::optional<double> {
    double sum = 0;
    int count = 0;
    for (const SeedTrack& seed : tracks_) {
      if (seed.keys[key].scores.empty() || (loss && !seed.has_loss[*loss])) continue;
      sum += of(seed.keys[key]);
      ++count;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  const auto add = [&](absl::string_view statistic, std::optional<double> value) {
    if (value) row.emplace_back(absl::StrCat(statistic, "/", name), *value);
  };

  add("max", mean({}, [](const KeyTrack& own) { return own.scores.Max(); }));
  add("k_around_max", mean({}, [](const KeyTrack& own) { return own.scores.MeanAroundMax(); }));
  add("max_k_window", mean({}, [](const KeyTrack& own) { return own.scores.MaxWindowMean(); }));
  for (size_t loss = 0; loss < ScoreHistory::kLossKeys.size(); ++loss) {
    add(absl::StrCat("min_", ScoreHistory::kLossKeys[loss]),
        mean(loss, [&](const KeyTrack& own) { return own.scores.ByLoss(loss).ScoreAtLowest(); }));
    add(absl::StrCat("k_min_", ScoreHistory::kLossKeys[loss]), mean(loss, [&](const KeyTrack& own) {
          return own.scores.ByLoss(loss).MeanScoreOfLowest();
        }));
  }
  add("last", mean({}, [](const KeyTrack& own) { return own.scores.Last(); }));
  // metric_global_step is a row number despite its name, as in Diffusion Policy's monitor.
  if (const auto position =
          mean({}, [](const KeyTrack& own) { return static_cast<double>(own.last_row); })) {
    row.emplace_back(absl::StrCat("metric_global_step/", name), static_cast<int64_t>(*position));
  }
}

}  // namespace seedbed::monitor
