// How History names its series, and which of them it shows.

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "metrics/read/history.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

// More resumes than this, beyond the restarts that are known, suggest that the step is none.
constexpr int kLikelyResumes = 2;

std::string QuotedKeys(std::vector<std::string> keys) {
  std::ranges::sort(keys);
  for (std::string& key : keys) key = absl::StrCat("'", key, "'");
  return keys.size() == 2 ? absl::StrCat(keys[0], " and ", keys[1]) : ListSome(keys);
}

}  // namespace

bool History::IsAsked(absl::string_view name) const {
  return std::ranges::count(options_.keys, name) > 0;
}

Key History::Intern(absl::string_view name) { return InternAs(name, "", false); }

Key History::InternWithAlias(absl::string_view name, absl::string_view alias) {
  return InternAs(name, alias, /*list_by_alias=*/true);
}

Key History::InternAs(absl::string_view name, absl::string_view alias, bool list_by_alias) {
  if (const auto known = ids_.find(name); known != ids_.end()) return entries_[known->second]->key;
  const bool has_room = ids_.size() < options_.max_keys;
  // Every scope shares the file's counters.
  if (!alias.empty() &&
      (alias == options_.step_key || AsCounter(alias).value_or(CounterName()).is_sure)) {
    const Key key = Intern(alias);
    if (has_room) ids_.emplace(name, key.id);
    return key;
  }
  if (!has_room && !IsAsked(name) && (alias.empty() || !IsAsked(alias)) &&
      name != options_.step_key && !AsCounter(name).value_or(CounterName()).is_sure) {
    if (options_.keys.empty()) {
      Warn(0, absl::StrCat("skipped all keys after the first ", options_.max_keys,
                           "; name those that you need with --key"));
    }
    return {};
  }
  Entry& entry = *entries_.emplace_back(NewEntry(name, alias));
  entry.is_listed_by_alias = list_by_alias;
  ids_.emplace(name, entry.key.id);
  return entry.key;
}

std::unique_ptr<History::Entry> History::NewEntry(absl::string_view name,
                                                  absl::string_view alias) const {
  auto entry = std::make_unique<Entry>();
  entry->name = std::string(name);
  entry->alias = std::string(alias);
  entry->curve.series().file = options_.file;
  std::optional<CounterName> counter = AsCounter(name);
  if (name == options_.step_key) {
    counter = {.rank = -1, .is_sure = true, .period = counter.value_or(CounterName()).period};
  }
  if (counter) entry->counter = std::make_unique<Counter>(entry->name, *counter);
  entry->is_telling = !counter && !IsBookkeeping(name);
  entry->kept = options_.keys.empty() ? !(counter && counter->is_sure)
                                      : IsAsked(name) || (!alias.empty() && IsAsked(alias));
  // Diffusion Policy's statistics need these beside each score.
  entry->companion =
      absl::EqualsIgnoreCase(name, "epoch") || name == "train_loss" || name == "val_loss";

  entry->key.id = static_cast<int>(entries_.size());
  if (entry->companion) entry->key.need = Key::Need::kWithKept;
  if (counter) entry->key.need = Key::Need::kAlways;
  const auto may_be_scoped = [&](const std::string& key) {
    return absl::EndsWith(key, "/" + entry->name);
  };
  if (entry->kept || std::ranges::any_of(options_.keys, may_be_scoped)) {
    entry->key.need = Key::Need::kKept;
  }
  return entry;
}

// Training is under way once a counter rises or an outcome changes, and began with the value
// before.
void History::WatchForTraining(const Record& record) {
  ++records_;
  for (const Field& field : record.fields) {
    Entry& entry = *entries_[field.key_id];
    if (entry.first_record == 0) {
      entry.first_record = entry.record_of_value = records_;
    } else if (field.value != entry.last_value) {
      entry.is_constant = false;
      if (!training_began_ && (entry.counter != nullptr
                                   ? entry.counter->name().is_sure && field.value > entry.last_value
                                   : IsOutcome(entry.name))) {
        training_began_ = entry.record_of_value;
      }
      entry.record_of_value = records_;
    }
    entry.last_value = field.value;
    entry.may_be_prose &= record.may_be_prose;
  }
}

bool History::IsPrintedSetting(const Entry& entry) const {
  if (!options_.has_settings || !entry.is_constant) return false;
  if (entry.may_be_prose) return true;
  // A score from before training, unlike `reward_win: 200`.
  if (IsOutcome(entry.name) && entry.last_value != std::trunc(entry.last_value)) return false;
  return training_began_ ? entry.first_record < *training_began_ : IsSetting(entry.name);
}

void History::CountAmbiguous(int key_id, absl::string_view why) {
  CountSkipped(key_id);
  Entry& entry = *entries_[key_id];
  if (!entry.ambiguity.empty()) return;
  entry.ambiguity = std::string(why);
  ++edits_;
}

bool History::HasBeenSeen(absl::string_view name) const {
  const auto known = ids_.find(name);
  return known != ids_.end() && entries_[known->second]->seen;
}

absl::flat_hash_map<absl::string_view, std::vector<std::string>> History::KeysByAlias() const {
  absl::flat_hash_map<absl::string_view, std::vector<std::string>> keys;
  for (const std::unique_ptr<Entry>& entry : entries_) {
    if (entry->seen && !entry->alias.empty() && !HasBeenSeen(entry->alias)) {
      keys[entry->alias].push_back(entry->name);
    }
  }
  return keys;
}

void History::ForEachSeries(const std::function<void(const std::string&, Series&)>& visit) {
  auto by_alias = KeysByAlias();
  for (const std::unique_ptr<Entry>& entry : entries_) {
    if (entry->curve.empty()) continue;
    Series& series = entry->curve.series();
    series.skipped += entry->unreadable - entry->unreadable_counted;
    entry->unreadable_counted = entry->unreadable;
    const bool has_alias = by_alias[entry->alias].size() == 1;
    if (options_.keys.empty()) {
      if (IsPrintedSetting(*entry)) continue;
      visit(has_alias && entry->is_listed_by_alias ? entry->alias : entry->name, series);
      continue;
    }
    if (entry->companion || IsAsked(entry->name)) visit(entry->name, series);
    if (has_alias && IsAsked(entry->alias)) visit(entry->alias, series);
  }
}

std::vector<std::string> History::KeysSeen() const {
  auto by_alias = KeysByAlias();
  std::vector<std::string> keys;
  for (const std::unique_ptr<Entry>& entry : entries_) {
    const bool is_step = finest_ != nullptr && entry->counter.get() == finest_;
    if (!entry->seen || entry->name.empty() || is_step) continue;
    const bool by_its_alias = entry->is_listed_by_alias && by_alias[entry->alias].size() == 1;
    keys.push_back(by_its_alias ? entry->alias : entry->name);
  }
  return keys;
}

std::vector<std::string> History::Doubts() const {
  std::vector<std::string> doubts;
  auto by_alias = KeysByAlias();
  for (const std::string& key : options_.keys) {
    if (by_alias[key].size() < 2) continue;
    doubts.push_back(absl::StrCat("its '", key, "' is several curves, and was not read; the keys ",
                                  QuotedKeys(by_alias[key]), " part them"));
  }
  const auto add_once = [&](const std::string& doubt) {
    if (std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
  };
  for (const std::unique_ptr<Entry>& entry : entries_) {
    const bool matters = options_.keys.empty() ? IsOutcome(entry->name) : entry->kept;
    const Counter* const axis = entry->last.axis;
    if (!matters) continue;
    if (!entry->ambiguity.empty() && (!options_.keys.empty() || !entry->curve.empty())) {
      add_once(entry->ambiguity);
    }
    if (entry->curve.empty()) continue;
    if (entry->is_on_two_axes) {
      add_once(absl::StrCat("'", entry->name,
                            "' comes in two kinds of record that count steps differently, and "
                            "was read from one; --step-key names a counter for both"));
    }
    if (axis == nullptr) continue;
    if (entry->rewinds > options_.restarts + kLikelyResumes) {
      add_once(absl::StrCat(
          "its '", axis->key(),
          "' keeps going back, which is taken for a resume and drops values; if another field "
          "counts, name it with --step-key",
          options_.has_settings ? ", or pick the lines with --metric-pattern" : ""));
    }
    if (!entry->curve.series().samples.empty() && axis->name().rank >= 0 &&
        axis->name().period == CounterName::Period::kEpoch) {
      add_once(absl::StrCat("a key's several values in one '", axis->key(),
                            "' are averaged; if another field counts finer, name it with "
                            "--step-key"));
    }
  }
  return doubts;
}

}  // namespace seedbed::metrics
