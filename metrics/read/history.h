#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "metrics/read/counter.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/series.h"
#include "metrics/read/series_builder.h"

namespace seedbed::metrics {

// Builds series from one group of files' records: finds each record's step, gathers samples, and
// drops what a resume has abandoned. A series is the same whichever other keys are kept. Its memory
// is bounded.
class History final : public RecordSink {
 public:
  struct Options {
    std::vector<std::string> keys;  // Empty keeps all.
    std::string step_key;           // Empty takes the finest counter.
    std::string file;               // For Series::file.
    int restarts = 0;               // As in ReadOptions.
    bool has_settings = false;      // As a log has, before training begins.
    size_t max_keys = 5'000;
    size_t max_points = size_t{4} << 20;  // Beyond it, the older part of each curve is thinned.
    std::function<void(int64_t line, const std::string& problem)> warn;
  };

  explicit History(Options options);

  Key Intern(absl::string_view name) override;
  Key InternWithAlias(absl::string_view name, absl::string_view alias) override;
  void Add(const Record& record) override;
  void CountSkipped(int key_id) override { ++entries_[key_id]->unreadable; }
  void CountAmbiguous(int key_id, absl::string_view why) override;
  void Withdraw(int key_id) override;
  void ChangeWriter() override { ++writer_.attempt; }
  void Rewind(int64_t step) override;
  void Warn(int64_t line, std::string problem) override { options_.warn(line, problem); }

  // Which of the group's files the next records are from. Each has a writer of its own.
  void SetFile(size_t index) { writer_.file = static_cast<int>(index); }

  // Each series that has a point, under each name that it goes by. They live as long as this
  // object.
  void ForEachSeries(const std::function<void(const std::string& key, Series&)>& visit);
  // The keys that have had a value, but for the step.
  std::vector<std::string> KeysSeen() const;
  // Where the records so far could be read in another way, a sentence that says how to choose.
  std::vector<std::string> Doubts() const;

  // Rises with every change to a series.
  uint64_t edits() const { return edits_; }
  int rewinds() const { return rewinds_; }

 private:
  static constexpr int64_t kNoStep = std::numeric_limits<int64_t>::min();

  struct WriterId {
    friend bool operator==(const WriterId&, const WriterId&) = default;

    int file = 0;
    int attempt = 0;
  };

  // Where a record belongs.
  struct Place {
    int64_t step = 0;
    Counter* axis = nullptr;  // Null where the format gives the step, or records are counted.
    // If the record has no step of its own: the step that training had reached.
    int64_t after = kNoStep;
    bool lags = false;  // It is behind the other records, as one that counts epochs is.
  };

  // What is known of a key, whether or not it is kept. Only `curve` and what follows depend on
  // that.
  struct Entry {
    Place last = {.step = kNoStep};
    bool seen = false;
    bool kept = false;
    bool companion = false;  // Kept where it comes with a kept key.
    // It is neither a counter nor bookkeeping, and so tells one kind of record from another.
    bool is_telling = false;
    std::unique_ptr<Counter> counter;  // If its name could be one's.
    Key key;
    std::string name;
    std::string alias;
    bool is_listed_by_alias = false;

    SeriesBuilder curve;
    WriterId writer;
    std::optional<const Counter*> named_axis;  // What Series::step_key was made from.
    bool is_unnumbered = false;                // The format has given it only step 0, so it counts.
    bool is_on_two_axes = false;
    int rewinds = 0;
    int64_t unreadable = 0;
    std::string ambiguity;
    int64_t unreadable_counted = 0;  // Those that Series::skipped has.

    // For telling settings.
    int64_t first_record = 0;
    int64_t record_of_value = 0;  // The first with `last_value`.
    double last_value = 0;
    bool is_constant = true;
    bool may_be_prose = true;
  };

  struct SavedRecord {
    std::vector<Field> fields;
    Record::Order order;
    Record::Repeat repeat;
    WriterId writer;
  };

  // Keys.
  bool IsAsked(absl::string_view name) const;
  std::unique_ptr<Entry> NewEntry(absl::string_view name, absl::string_view alias) const;
  Key InternAs(absl::string_view name, absl::string_view alias, bool list_by_alias);
  // The keys that have had a value and go by each alias.
  absl::flat_hash_map<absl::string_view, std::vector<std::string>> KeysByAlias() const;
  bool HasBeenSeen(absl::string_view name) const;
  void WatchForTraining(const Record& record);
  bool IsPrintedSetting(const Entry& entry) const;

  // Steps.
  void AddScoped(const Record& record);
  void FindCounters(const Record& record);
  void ReplayOpening();
  void Take(const Record& record);
  Place PlaceOf(const Record& record);
  Place PlaceOnAxis(const Record& record, Counter& axis, double value);
  Place PlaceAfter(const Record& record, Counter* axis) const;
  // The entries that tell what kind of record this is, until `test` holds for one.
  bool AnyTelling(const Record& record, absl::FunctionRef<bool(const Entry&)> test) const;
  void RewindAxis(const Counter* axis, int64_t step);

  // Values.
  void Store(Entry& entry, double value, const Place& place, const Record& record);
  // Returns whether `point` is still to be appended.
  bool StoreOutOfTurn(Entry& entry, Point& point, const Place& place, const Record& record);
  void ThinOlderPoints();

  Options options_;
  std::vector<std::unique_ptr<Entry>> entries_;  // By id. The first takes keys beyond the limit.
  absl::flat_hash_map<std::string, int> ids_;
  WriterId writer_;

  // The first records, which are placed again whenever they show that another field is the counter.
  std::vector<SavedRecord> opening_;
  size_t opening_fields_ = 0;
  bool in_opening_ = true;

  Period period_;
  Counter* finest_ = nullptr;
  Counter* latest_ = nullptr;  // That of the last record which had one.
  int64_t records_ = 0;
  std::optional<int64_t> training_began_;  // A record's number.

  // Of the record in hand, and kept for their memory.
  std::vector<std::pair<Counter*, double>> counters_;
  std::vector<Field> scoped_fields_;
  std::string scoped_name_;

  size_t points_ = 0;  // At least as many as are held.
  uint64_t edits_ = 0;
  int rewinds_ = 0;
};

}  // namespace seedbed::metrics
