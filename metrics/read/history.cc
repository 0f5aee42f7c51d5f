#include "metrics/read/history.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace seedbed::metrics {
namespace {

// Keys that may give a record its step, the most preferred first.
constexpr auto kStepKeys = std::to_array<absl::string_view>(
    {"global_step", "step", "_step", "trainer/global_step", "time/total_timesteps",
     "total_timesteps", "timestep", "env_step", "iteration", "iter", "training_iteration", "update",
     "generation", "episode", "epoch"});

// A bound on steps: far beyond any run, and low enough that two add without overflow.
constexpr int64_t kMaxStep = int64_t{1} << 53;
constexpr size_t kNeverThinned = 100;

uint64_t NewRevision() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

History::History(Options options) : options_(std::move(options)) {
  entries_.push_back(std::make_unique<Entry>());
}

Key History::Intern(absl::string_view name) {
  if (const auto known = ids_.find(name); known != ids_.end()) return entries_[known->second]->key;
  std::unique_ptr<Entry> entry = NewEntry(name);
  if (ids_.size() >= options_.max_keys &&
      (options_.keys.empty() || entry->key.need == Key::Need::kNever)) {
    if (options_.keys.empty()) {
      Warn(0, absl::StrCat("skipped all keys after the first ", options_.max_keys,
                           "; name those that you need with --key"));
    }
    return {};
  }
  ids_.emplace(name, entry->key.id);
  return entries_.emplace_back(std::move(entry))->key;
}

std::unique_ptr<History::Entry> History::NewEntry(absl::string_view name) const {
  auto entry = std::make_unique<Entry>();
  entry->name = std::string(name);
  entry->series.revision = NewRevision();
  entry->series.file = options_.file;
  entry->is_epoch = absl::EqualsIgnoreCase(name, "epoch");
  const auto* const usual = std::ranges::find_if(
      kStepKeys, [&](absl::string_view key) { return absl::EqualsIgnoreCase(key, name); });
  if (usual != kStepKeys.end()) entry->step_rank = static_cast<int>(usual - kStepKeys.begin());
  if (name == options_.step_key) entry->step_rank = -1;

  const bool counts = entry->step_rank != kNotAStep;
  entry->kept = options_.keys.empty() ? !counts : std::ranges::count(options_.keys, name) > 0;
  // Diffusion Policy's statistics need these beside each score.
  entry->companion = entry->is_epoch || name == "train_loss" || name == "val_loss";
  entry->key.id = static_cast<int>(entries_.size());
  if (entry->companion) entry->key.need = Key::Need::kWithKept;
  if (counts) entry->key.need = Key::Need::kAlways;
  const auto may_be_scoped = [&](const std::string& key) {
    return absl::EndsWith(key, "/" + entry->name);
  };
  if (entry->kept || std::ranges::any_of(options_.keys, may_be_scoped))
    entry->key.need = Key::Need::kKept;
  return entry;
}

void History::AddScoped(const Record& record) {
  std::vector<Field> fields(record.fields.begin(), record.fields.end());
  for (Field& field : fields) {
    Entry& entry = *entries_[field.key_id];
    if (entry.name.empty() || entry.is_epoch || entry.step_rank != kNotAStep) continue;
    if (options_.keys.empty() || !entry.kept) {
      field.key_id = Intern(absl::StrCat(record.scope, "/", entry.name)).id;
    } else if (record.scope != entry.scope) {
      if (!entry.scope.empty()) {
        const auto [one, other] = std::minmax<absl::string_view>({record.scope, entry.scope});
        Warn(0, absl::StrCat("its '", entry.name, "' mixes two curves; the keys '", one, "/",
                             entry.name, "' and '", other, "/", entry.name, "' part them"));
      }
      entry.scope = std::string(record.scope);
    }
  }
  // Each split may count steps of its own.
  Add({.fields = fields, .order = Record::Order::kPerKey});
}

void History::Add(const Record& record) {
  if (!record.scope.empty()) {
    AddScoped(record);
    return;
  }
  const std::optional<int64_t> own_step =
      record.step ? std::clamp(*record.step, -kMaxStep, kMaxStep) : StepOf(record);
  if (own_step) {
    if (Abandons(record, *own_step)) Rewind(*own_step);
    last_step_ = own_step;
  }
  bool has_kept = false;
  for (const Field& field : record.fields) {
    Entry& entry = *entries_[field.key_id];
    entry.seen = true;
    has_kept |= entry.kept;
  }
  if (!has_kept) return;

  static const std::string kOwnStep = "step";
  const Entry& stepper = step_entry_ != nullptr ? *step_entry_ : *entries_.front();
  const int64_t step = own_step ? *own_step : StepAfterAllOf(record);
  for (const Field& field : record.fields) {
    Entry& entry = *entries_[field.key_id];
    if (entry.kept || entry.companion) {
      Store(entry, {.step = step, .value = field.value}, record.step ? kOwnStep : stepper.name);
    }
  }
  if (points_ > options_.max_points) ThinOlderPoints();
}

std::optional<int64_t> History::StepOf(const Record& record) {
  std::optional<int64_t> step;
  for (const Field& field : record.fields) {
    Entry& entry = *entries_[field.key_id];
    if (entry.is_epoch && std::isfinite(field.value)) epoch_ = field.value;
    if (entry.step_rank > (step_entry_ != nullptr ? step_entry_->step_rank : kNotAStep - 1))
      continue;
    if (!(std::abs(field.value) <= kMaxStep)) continue;
    const auto whole = static_cast<int64_t>(field.value);
    if (static_cast<double>(whole) != field.value) {
      entry.step_rank = kNotAStep;  // Fractional epochs.
      if (step_entry_ == &entry) step_entry_ = nullptr;
      continue;
    }
    if (step_entry_ != &entry) last_step_.reset();  // The old key had another scale.
    step_entry_ = &entry;
    step = whole;
  }
  if (!step || step_entry_ == nullptr) return std::nullopt;
  return AcrossEpochs(*step, record);
}

// A step that goes back while the epoch goes on is no resume: it counts within the epoch.
int64_t History::AcrossEpochs(int64_t step, const Record& record) {
  if (!epoch_ || step_entry_->is_epoch) return step;
  const bool new_epoch = epoch_of_last_step_ && *epoch_ > *epoch_of_last_step_;
  epoch_of_last_step_ = epoch_;
  const auto later = first_step_of_epoch_.upper_bound(*epoch_);
  int64_t first = later == first_step_of_epoch_.begin() ? 0 : std::prev(later)->second;
  if (new_epoch && last_step_) {
    const auto would_be_replaced = [&](const Field& field) {
      const Entry& entry = *entries_[field.key_id];
      return entry.kept && entry.series.At(first + step).has_value();
    };
    if (first + step < *last_step_ ||
        (first + step == *last_step_ && std::ranges::any_of(record.fields, would_be_replaced))) {
      first = *last_step_ + (step == 0 ? 1 : 0);
      first_step_of_epoch_[*epoch_] = first;
    }
  }
  return std::clamp(first + step, -kMaxStep, kMaxStep);
}

// A record without a step belongs to the latest one, but never replaces a value.
int64_t History::StepAfterAllOf(const Record& record) const {
  int64_t step = last_step_.value_or(0);
  for (const Field& field : record.fields) {
    const std::vector<Point>& points = entries_[field.key_id]->series.points;
    if (!points.empty()) step = std::max(step, points.back().step + 1);
  }
  return step;
}

bool History::Abandons(const Record& record, int64_t step) const {
  if (!last_step_ || step > *last_step_ || record.order == Record::Order::kPerKey) return false;
  if (record.order == Record::Order::kRising) return true;
  if (step == *last_step_) return false;
  // New keys at step 0 are a test that follows training, not training that starts again.
  return step != 0 || std::ranges::any_of(record.fields, [&](const Field& field) {
           const Entry& entry = *entries_[field.key_id];
           return entry.seen && entry.step_rank == kNotAStep;
         });
}

void History::Rewind(int64_t step) {
  bool dropped = false;
  for (const std::unique_ptr<Entry>& entry : entries_) dropped |= DropFrom(entry->series, step);
  if (dropped) ++rewinds_;
}

void History::Store(Entry& entry, Point point, const std::string& step_key) {
  Series& series = entry.series;
  if (!series.points.empty() && point.step <= series.points.back().step) {
    const Point& last = series.points.back();
    const bool same_value =
        std::bit_cast<uint64_t>(last.value) == std::bit_cast<uint64_t>(point.value);
    if (last.step == point.step && same_value) return;
    if (point.step < last.step && entry.kept) ++rewinds_;
    DropFrom(series, point.step);
  }
  if (series.step_key != step_key) series.step_key = step_key;
  series.points.push_back(point);
  ++points_;
  ++edits_;
}

bool History::DropFrom(Series& series, int64_t step) {
  const auto first = std::ranges::lower_bound(series.points, step, {}, &Point::step);
  if (first == series.points.end()) return false;
  points_ -= series.points.end() - first;
  series.points.erase(first, series.points.end());
  series.revision = NewRevision();
  ++edits_;
  return true;
}

void History::ThinOlderPoints() {
  Warn(0, absl::StrCat("has more than ", options_.max_points,
                       " values, so older ones were thinned; name fewer keys with --key"));
  points_ = 0;
  for (const std::unique_ptr<Entry>& entry : entries_) {
    std::vector<Point>& points = entry->series.points;
    if (points.size() > 2 * kNeverThinned) {
      const size_t older = points.size() - kNeverThinned;
      std::vector<Point> kept = Thin(std::span(points).first(older), older / 4);
      kept.insert(kept.end(), points.end() - kNeverThinned, points.end());
      points = std::move(kept);
      entry->series.revision = NewRevision();
    }
    points_ += points.size();
  }
}

void History::ForEachSeries(const std::function<void(const std::string&, Series&)>& visit) {
  for (const std::unique_ptr<Entry>& entry : entries_) {
    if (!entry->series.points.empty()) visit(entry->name, entry->series);
  }
}

std::vector<std::string> History::KeysSeen() const {
  std::vector<std::string> keys;
  for (const std::unique_ptr<Entry>& entry : entries_) {
    if (entry->seen && !entry->name.empty() && entry.get() != step_entry_)
      keys.push_back(entry->name);
  }
  return keys;
}

}  // namespace seedbed::metrics
