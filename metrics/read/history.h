#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/series.h"

namespace seedbed::metrics {

// Builds series from one writer's records: finds each record's step, and drops
// what a resume has abandoned. Its memory is bounded.
class History final : public RecordSink {
 public:
  struct Options {
    std::vector<std::string> keys;  // Empty keeps all.
    std::string step_key;           // Empty takes the finest counter.
    std::string file;               // For Series::file.
    size_t max_keys = 5'000;
    size_t max_points = size_t{4} << 20;  // Beyond it, the older part of each curve is thinned.
    std::function<void(int64_t line, const std::string& problem)> warn;
  };

  explicit History(Options options);

  Key Intern(absl::string_view name) override;
  void Add(const Record& record) override;
  void Rewind(int64_t step) override;
  void Warn(int64_t line, std::string problem) override { options_.warn(line, problem); }

  // Each series that has a point. They live as long as this object.
  void ForEachSeries(const std::function<void(const std::string& key, Series&)>& visit);
  // The keys that have had a value, but for the step.
  std::vector<std::string> KeysSeen() const;

  // Rises with every change to a series.
  uint64_t edits() const { return edits_; }
  int rewinds() const { return rewinds_; }

 private:
  static constexpr int kNotAStep = std::numeric_limits<int>::max();

  struct Entry {
    std::string name;
    Key key;
    int step_rank = kNotAStep;  // Lower makes a better step.
    bool is_epoch = false;
    bool kept = false;
    bool companion = false;
    bool seen = false;
    std::string scope;  // The scope of its latest record, if it was asked for without one.
    Series series;
  };

  std::unique_ptr<Entry> NewEntry(absl::string_view name) const;
  void AddScoped(const Record& record);
  // The step that the record's fields give, if any.
  std::optional<int64_t> StepOf(const Record& record);
  int64_t AcrossEpochs(int64_t step, const Record& record);
  int64_t StepAfterAllOf(const Record& record) const;
  bool Abandons(const Record& record, int64_t step) const;
  void Store(Entry& entry, Point point, const std::string& step_key);
  // Returns whether there was anything to drop.
  bool DropFrom(Series& series, int64_t step);
  void ThinOlderPoints();

  Options options_;
  std::vector<std::unique_ptr<Entry>> entries_;  // By id. The first takes keys beyond the limit.
  absl::flat_hash_map<std::string, int> ids_;

  const Entry* step_entry_ = nullptr;
  std::optional<int64_t> last_step_;
  // For trainers whose step starts again with each epoch.
  std::optional<double> epoch_;
  std::optional<double> epoch_of_last_step_;
  std::map<double, int64_t> first_step_of_epoch_;

  size_t points_ = 0;
  uint64_t edits_ = 0;
  int rewinds_ = 0;
};

}  // namespace seedbed::metrics
