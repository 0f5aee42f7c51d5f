#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

// Holds the rows of all logs until they can be put in order.
class EpisodeSorter final : public RecordSink {
 public:
  explicit EpisodeSorter(RecordSink& sink) : sink_(sink) {}

  // Gym's monitor counts `t` from a time that it gives in a first line: #{"t_start": 1767268800.0}.
  void StartLog(absl::string_view text) {
    const absl::string_view first = absl::StripPrefix(text.substr(0, text.find('\n')), "#");
    start_time_ = Json::Parse(first).value_or(Json())["t_start"].as_number();
    position_ = 0;
  }

  Key Intern(absl::string_view name) override {
    const Key key = sink_.Intern(name);
    const std::optional<CounterName> counter = AsCounter(name);
    if (name == "t") {
      clock_id_ = key.id;
    } else if (counter && counter->is_sure && counter->period == CounterName::Period::kNone) {
      step_id_ = key.id;
    }
    return key;
  }

  void Add(const Record& record) override {
    Row row = {.when = position_++, .begin = fields_.size()};
    for (const Field& field : record.fields) {
      if (field.key_id == step_id_) {
        row.when = field.value;
      } else if (field.key_id == clock_id_ && step_id_ < 0) {
        row.when = start_time_ + field.value;
      }
      fields_.push_back(field);
    }
    row.end = fields_.size();
    if (std::isnan(row.when)) row.when = HUGE_VAL;
    rows_.push_back(row);
  }

  void CountSkipped(int key_id) override { sink_.CountSkipped(key_id); }
  void Rewind(int64_t /*step*/) override {}
  void Warn(int64_t line, std::string problem) override { sink_.Warn(line, std::move(problem)); }

  // What one environment counts does not order all episodes, so without a step they are numbered.
  void AddInOrder() {
    std::ranges::stable_sort(rows_, {}, &Row::when);
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Row& row = rows_[i];
      sink_.Add({.fields = std::span(fields_).subspan(row.begin, row.end - row.begin),
                 .step = step_id_ < 0 ? std::optional<int64_t>(i) : std::nullopt,
                 .step_name = ""});
    }
  }

 private:
  struct Row {
    double when = 0;
    size_t begin = 0;  // In fields_.
    size_t end = 0;
  };

  RecordSink& sink_;
  int clock_id_ = -1;
  int step_id_ = -1;
  double start_time_ = 0;
  double position_ = 0;
  std::vector<Field> fields_;
  std::vector<Row> rows_;
};

}  // namespace

void ParseEpisodeLogs(size_t count, absl::FunctionRef<std::string(size_t)> read, bool whole,
                      RecordSink& sink) {
  EpisodeSorter sorter(sink);
  for (size_t i = 0; i < count; ++i) {
    const std::string text = read(i);
    sorter.StartLog(text);
    const std::unique_ptr<Parser> parser = NewCsvParser(sorter);
    const absl::string_view rest = absl::string_view(text).substr(parser->Parse(text));
    if (whole && !rest.empty()) parser->Finish(rest, true);
  }
  sorter.AddInOrder();
}

}  // namespace seedbed::metrics
