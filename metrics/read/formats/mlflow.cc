// MLflow's file store has a file for each key, with a line for each value: a time, the value, its
// step, and perhaps a data set. The oldest have no step.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "metrics/read/formats/line_parser.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

class MlflowParser final : public LineParser {
 public:
  MlflowParser(RecordSink& sink, absl::string_view key)
      : LineParser(sink, {.max_line_bytes = 1 << 20, .carriage_return_ends_line = true}),
        key_(sink.Intern(key)) {}

 private:
  void ParseLine(absl::string_view line) override {
    const auto next = [&] {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(line, absl::MaxSplits(' ', 1));
      line = parts.second;
      return parts.first;
    };
    const std::optional<double> time = ParseNumber(next());
    const std::optional<double> value = ParseNumber(next());
    int64_t step = 0;
    if (!time || !value || (!line.empty() && !absl::SimpleAtoi(next(), &step))) {
      sink().CountSkipped(key_.id);
      Warn("skipped a line that is not MLflow's time, value and step");
      return;
    }
    const Field field = {.key_id = key_.id, .value = *value};
    sink().Add({.fields = {&field, 1}, .order = Record::Order::kPerKey, .step = step});
  }

  bool AcceptsUnended(absl::string_view /*line*/, bool whole) override {
    if (!whole) Warn("skipped the last line, which has no line end and may be half written");
    return whole;
  }

  Key key_;
};

}  // namespace

std::unique_ptr<Parser> NewMlflowParser(RecordSink& sink, absl::string_view key) {
  return std::make_unique<MlflowParser>(sink, key);
}

}  // namespace seedbed::metrics
