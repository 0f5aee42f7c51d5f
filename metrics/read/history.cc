// How History places records. history_keys.cc has how it names them.

#include "metrics/read/history.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace seedbed::metrics {
namespace {

// The opening ends once it has both.
constexpr size_t kOpeningRecords = 16;
constexpr size_t kOpeningFields = 4096;

}  // namespace

History::History(Options options) : options_(std::move(options)) {
  entries_.push_back(std::make_unique<Entry>());
}

void History::AddScoped(const Record& record) {
  scoped_fields_.assign(record.fields.begin(), record.fields.end());
  for (Field& field : scoped_fields_) {
    const std::string& name = entries_[field.key_id]->name;
    if (name.empty()) continue;
    scoped_name_.clear();
    absl::StrAppend(&scoped_name_, record.scope, "/", name);
    field.key_id = InternAs(scoped_name_, name, record.scope_only_parts).id;
  }
  // Each split may count steps of its own.
  Add({.fields = scoped_fields_, .order = Record::Order::kPerKey, .repeat = record.repeat});
}

void History::Add(const Record& record) {
  if (!record.scope.empty()) {
    AddScoped(record);
    return;
  }
  if (options_.has_settings) WatchForTraining(record);
  const bool is_full = opening_.size() >= kOpeningRecords && opening_fields_ >= kOpeningFields;
  if (in_opening_ && (record.step || is_full)) {
    in_opening_ = false;
    opening_ = std::vector<SavedRecord>();
  }
  if (in_opening_) {
    opening_.push_back(
        {{record.fields.begin(), record.fields.end()}, record.order, record.repeat, writer_});
    opening_fields_ += record.fields.size() + 1;
  }
  FindCounters(record);
  bool changed = false;
  for (const auto& [counter, value] : counters_) {
    changed |= counter->Observe(value, period_, in_opening_);
  }
  if (changed && in_opening_) {
    ReplayOpening();
    return;
  }
  if (changed && finest_ != nullptr && !finest_->counts()) finest_ = nullptr;
  Take(record);
}

void History::FindCounters(const Record& record) {
  counters_.clear();
  if (record.step) return;
  for (const Field& field : record.fields) {
    Counter* const counter = entries_[field.key_id]->counter.get();
    if (counter == nullptr || !(std::abs(field.value) <= kMaxStep)) continue;
    counters_.emplace_back(counter, field.value);
    // Where there are both, a step starts again with the epoch.
    const CounterName::Period kind = counter->name().period;
    if (kind == CounterName::Period::kEpoch ||
        (kind != CounterName::Period::kNone && period_.kind != CounterName::Period::kEpoch)) {
      period_ = {.kind = kind, .number = field.value};
    }
  }
}

void History::ReplayOpening() {
  for (const std::unique_ptr<Entry>& entry : entries_) {
    entry->last = {.step = kNoStep};
    entry->curve.Clear();
    entry->is_on_two_axes = false;
    entry->rewinds = 0;
    entry->unreadable_counted = 0;
    if (entry->counter != nullptr) entry->counter->Restart();
  }
  period_ = {};
  finest_ = latest_ = nullptr;
  rewinds_ = 0;
  points_ = 0;
  ++edits_;
  const WriterId writer = writer_;
  for (const SavedRecord& saved : opening_) {
    const Record record = {.fields = saved.fields, .order = saved.order, .repeat = saved.repeat};
    writer_ = saved.writer;
    FindCounters(record);
    Take(record);
  }
  writer_.attempt = std::max(writer_.attempt, writer.attempt);
}

void History::Take(const Record& record) {
  const Place place = PlaceOf(record);
  bool has_kept = false;
  bool has_companion = false;
  for (const Field& field : record.fields) {
    Entry& entry = *entries_[field.key_id];
    entry.seen = true;
    has_companion |= entry.companion && !entry.kept;
    if (entry.kept) {
      has_kept = true;
      Store(entry, field.value, place, record);
    }
    // A key such as `time` may come in records of both kinds. It stays with those ahead.
    if (!place.lags || entry.last.step <= place.step || entry.last.lags) entry.last = place;
  }
  if (has_kept && has_companion) {
    for (const Field& field : record.fields) {
      Entry& entry = *entries_[field.key_id];
      if (entry.companion && !entry.kept) Store(entry, field.value, place, record);
    }
  }
  if (points_ > options_.max_points) ThinOlderPoints();
}

History::Place History::PlaceOf(const Record& record) {
  if (record.step) return {.step = std::clamp(*record.step, -kMaxStep, kMaxStep)};
  Counter* own = nullptr;
  double value = 0;
  for (const auto& [counter, its_value] : counters_) {
    if (!counter->counts() || (own != nullptr && own->IsFinerThan(*counter))) continue;
    own = counter;
    value = its_value;
  }
  if (own != nullptr && (finest_ == nullptr || own->IsFinerThan(*finest_))) finest_ = own;
  if (own != nullptr && own == finest_) return PlaceOnAxis(record, *own, value);

  // Keys stay on the axis that they have, unless the record's is finer.
  Counter* home = nullptr;
  AnyTelling(record, [&](const Entry& entry) { return (home = entry.last.axis) != nullptr; });
  if (home != nullptr && !home->counts()) home = nullptr;
  if (own == nullptr) return PlaceAfter(record, home != nullptr ? home : latest_);
  if (home != nullptr && home->IsFinerThan(*own)) return PlaceAfter(record, home);
  // The result of an epoch goes to the step at which the epoch ended.
  const bool is_period = own->name().period != CounterName::Period::kNone;
  if (is_period && home == nullptr) {
    if (!AnyTelling(record, [](const Entry& /*any*/) { return true; })) {
      own->MoveTo(own->StepOf(value, period_), period_);
    }
    return PlaceAfter(record, finest_);
  }
  return PlaceOnAxis(record, *own, value);
}

History::Place History::PlaceOnAxis(const Record& record, Counter& axis, double value) {
  Place place = {.step = axis.StepOf(value, period_), .axis = &axis};
  latest_ = &axis;
  if (axis.last() && place.step <= *axis.last()) {
    const auto has_been_there = [&](const Entry& entry) {
      return entry.last.axis == &axis && entry.last.step >= place.step && !entry.last.lags;
    };
    const bool repeats = AnyTelling(record, has_been_there);
    const bool goes_back = place.step < *axis.last();
    const bool is_bare = !AnyTelling(record, [](const Entry& /*any*/) { return true; });
    if ((repeats || (is_bare && goes_back)) && axis.StartsAgain(place.step, period_)) {
      place.step = axis.CountOn(value, period_);
    } else if (record.order == Record::Order::kRising || (goes_back && repeats)) {
      // Where the seed is known to have been restarted, the other keys went back too.
      if (record.order != Record::Order::kPerKey || options_.restarts > writer_.attempt) {
        RewindAxis(&axis, place.step);
      }
      ChangeWriter();
    } else if (goes_back && !is_bare) {
      // Its keys have not been this far: they count in other units, or were logged late.
      place.lags = true;
      return place;
    } else if (!goes_back && !repeats) {
      return place;  // A new period is yet to show whether the step starts again.
    }
  }
  axis.MoveTo(place.step, period_);
  return place;
}

// A record without a step belongs to the latest one, or the next that its keys have free.
History::Place History::PlaceAfter(const Record& record, Counter* axis) const {
  const int64_t reached = axis != nullptr ? axis->last().value_or(0) : 0;
  Place place = {.step = reached, .axis = axis, .after = reached};
  AnyTelling(record, [&](const Entry& entry) {
    if (entry.last.step == kNoStep) return false;
    const bool replaces = record.repeat == Record::Repeat::kReplaces && entry.last.after == reached;
    place.step = std::max(place.step, entry.last.step + (replaces ? 0 : 1));
    return false;
  });
  return place;
}

bool History::AnyTelling(const Record& record, absl::FunctionRef<bool(const Entry&)> test) const {
  const bool has_telling = std::ranges::any_of(
      record.fields, [&](const Field& field) { return entries_[field.key_id]->is_telling; });
  return std::ranges::any_of(record.fields, [&](const Field& field) {
    const Entry& entry = *entries_[field.key_id];
    const bool is_counter =
        entry.counter != nullptr && (entry.counter->name().is_sure || entry.counter->counts());
    return (has_telling ? entry.is_telling : !is_counter && field.key_id != 0) && test(entry);
  });
}

void History::Withdraw(int key_id) {
  entries_[key_id]->last = {.step = kNoStep};
  entries_[key_id]->curve.Clear();
  ++edits_;
  for (SavedRecord& saved : opening_) {
    std::erase_if(saved.fields, [&](const Field& field) { return field.key_id == key_id; });
  }
}

void History::Rewind(int64_t step) { RewindAxis(nullptr, step); }

void History::RewindAxis(const Counter* axis, int64_t step) {
  bool dropped = false;
  for (const std::unique_ptr<Entry>& entry : entries_) {
    if (entry->last.axis != axis || entry->last.step < step) continue;
    entry->last.step = step - 1;
    if (!entry->curve.DropFrom(step)) continue;
    dropped = true;
    ++entry->rewinds;
  }
  if (!dropped) return;
  ++rewinds_;
  ++edits_;
}

void History::Store(Entry& entry, double value, const Place& place, const Record& record) {
  Series& series = entry.curve.series();
  Point point = {.step = place.step, .value = value};
  const bool in_turn =
      series.points.empty() || (point.step > series.points.back().step && !entry.is_unnumbered);
  ++edits_;
  ++points_;
  if (!in_turn && !StoreOutOfTurn(entry, point, place, record)) return;
  entry.curve.Append(point);
  entry.writer = writer_;
  if (entry.named_axis == place.axis && series.points.size() > 2) return;
  entry.named_axis = place.axis;
  if (place.axis != nullptr) {
    series.step_key = place.axis->key();
  } else {
    series.step_key = std::string(record.step && !entry.is_unnumbered ? record.step_name : "");
  }
}

bool History::StoreOutOfTurn(Entry& entry, Point& point, const Place& place, const Record& record) {
  SeriesBuilder& curve = entry.curve;
  const bool is_sample = record.repeat == Record::Repeat::kSample && entry.writer == writer_ &&
                         !(entry.counter != nullptr && entry.counter->name().is_sure);
  // A trainer that gives TensorBoard or MLflow no step has every value at step 0.
  if (record.step == 0 && is_sample &&
      (entry.is_unnumbered || curve.series().points.back().step == 0) &&
      curve.series().samples.empty()) {
    entry.is_unnumbered = true;
    point.step = static_cast<int64_t>(curve.size());
    return true;
  }
  if (std::exchange(entry.is_unnumbered, false)) {
    curve.GatherAtStepZero();
    entry.named_axis.reset();
  }

  const int64_t last = curve.series().points.back().step;
  if (point.step > last) return true;
  const bool is_behind = place.lags ? !entry.last.lags : place.after != kNoStep;
  if (point.step < last && is_behind) {
    entry.is_on_two_axes = true;
    ++curve.series().skipped;
    return false;
  }
  if (point.step == last && is_sample) {
    curve.AddSample(point.value, options_.restarts - writer_.file - writer_.attempt);
    return false;
  }
  if (point.step < last && entry.kept) {
    ++entry.rewinds;
    ++rewinds_;
  }
  curve.DropFrom(point.step);
  return true;
}

void History::ThinOlderPoints() {
  const auto count = [&] {
    points_ = 0;
    for (const std::unique_ptr<Entry>& entry : entries_) points_ += entry->curve.size();
  };
  count();
  if (points_ <= options_.max_points - (options_.max_points / 8)) return;
  Warn(0, absl::StrCat("has over ", options_.max_points - (options_.max_points / 8),
                       " values, so older ones were thinned; name fewer keys with --key"));
  for (const std::unique_ptr<Entry>& entry : entries_) entry->curve.ThinOlderPoints();
  count();
}

}  // namespace seedbed::metrics
