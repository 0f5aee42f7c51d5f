// Picks metrics out of what a trainer prints:
//   epoch 3/10 train loss: 0.25 acc=91.5%
//   {'eval_loss': '0.4571', 'epoch': '1'}
//   INFO 10:00:00 ot_train.py:769 step:1K loss:0.041

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "metrics/read/formats/line_parser.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxLogLineBytes = 64 << 10;
constexpr size_t kMaxLogKeyBytes = 100;

bool IsWordByte(char c) {
  return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) || c == '_' || c == '/' || c == '.' ||
         c == '-' || c == '@';
}

// These are often printed without a separator: `step 200`, `Epoch [3/10]`.
bool IsCounterWord(absl::string_view word) {
  return IsAnyWord(word, {"step", "global_step", "epoch", "iter", "iteration", "episode"});
}

// Not a place in the source (train.py:769), a path, a flag, an address, a log level or an
// exception.
bool CouldBeLogKey(absl::string_view word) {
  const char first = word.front();
  if (word.size() > kMaxLogKeyBytes ||
      !(absl::ascii_isalpha(first) || first == '_' || !absl::ascii_isascii(first))) {
    return false;
  }
  if (word == "ERROR" || IsAnyWord(word, {"debug", "info", "warning", "localhost"})) return false;
  return std::ranges::none_of(
      std::initializer_list<absl::string_view>{".py", ".cc", ".cpp", ".cu", ".h", "Error",
                                               "Exception", "Warning"},
      [&](absl::string_view ending) { return word != ending && absl::EndsWith(word, ending); });
}

template <typename Predicate>
absl::string_view TakeWhile(absl::string_view& text, const Predicate& keep) {
  const absl::string_view taken =
      text.substr(0, std::ranges::find_if_not(text, keep) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

void SkipAnyOf(absl::string_view& text, absl::string_view bytes) {
  text.remove_prefix(std::min(text.find_first_not_of(bytes), text.size()));
}

std::string WithoutColors(absl::string_view line) {
  std::string plain;
  while (!line.empty()) {
    absl::StrAppend(&plain, TakeWhile(line, [](char c) { return c != '\x1B'; }));
    TakeWhile(line, [](char c) { return !absl::ascii_isalpha(c); });
    if (!line.empty()) line.remove_prefix(1);
  }
  return plain;
}

struct PrintedNumber {
  double value = 0;
  double unit = 1;  // 1000 for `12K`, which is rounded to that.
};

// Takes the number that `text` starts with, unless it is only the start of a
// time, a date, a fraction, a size or a progress bar.
std::optional<PrintedNumber> TakePrintedNumber(absl::string_view& text, bool counter) {
  absl::string_view rest = text;
  if (absl::ConsumePrefix(&rest, "tensor(") || absl::ConsumePrefix(&rest, "np.float32(") ||
      absl::ConsumePrefix(&rest, "np.float64(")) {
    SkipAnyOf(rest, " ");
  }
  absl::string_view token = TakeWhile(
      rest, [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+'; });
  absl::ConsumeSuffix(&token, ".");
  PrintedNumber number;
  if (absl::ConsumeSuffix(&token, "K")) {
    number.unit = 1e3;
  } else if (absl::ConsumeSuffix(&token, "M")) {
    number.unit = 1e6;
  }
  const std::optional<double> value = ParseNumber(token);
  const bool runs_on =
      rest.size() > 1 && absl::ascii_isdigit(rest[1]) &&
      (rest[0] == ':' || rest[0] == ',' || rest[0] == '_' || (rest[0] == '/' && !counter));
  if (!value || runs_on || absl::StartsWith(rest, "%|")) return std::nullopt;
  number.value = *value * number.unit;
  text = rest;
  return number;
}

// lerobot prints steps 1000, 1200 and 1400 all as `1K`. It logs at a fixed
// stride, so counting lines recovers them.
class RoundedSteps {
 public:
  double Next(PrintedNumber printed) {
    double step = printed.value;
    if (printed.unit > 1 && stride_ > 0) {
      const double half = printed.unit / 2;
      const double least = printed.value == printed.unit ? printed.value : printed.value - half;
      const double counted = std::max(last_ + stride_, std::ceil(least / stride_) * stride_);
      if (counted <= printed.value + half) step = counted;
    } else if (step > last_) {
      stride_ = step - last_;
    }
    last_ = step;
    return step;
  }

 private:
  double last_ = 0;
  double stride_ = 0;
};

class LogTextParser final : public LineParser {
 public:
  explicit LogTextParser(RecordSink& sink)
      : LineParser(sink, {.max_line_bytes = kMaxLogLineBytes,
                          .carriage_return_ends_line = true,
                          .quiet = true}) {}

 private:
  void ParseLine(absl::string_view line) override {
    if (IsPartOfTraceback(line)) return;
    // `Eval policy at step 200` has no pair, but places the lines that follow.
    if (!absl::StrContains(line, '=') && !absl::StrContains(line, ':') &&
        !absl::StrContains(line, "tep ") && !absl::StrContains(line, "poch ")) {
      return;
    }
    std::string plain;
    if (absl::StrContains(line, '\x1B')) line = plain = WithoutColors(line);
    fields_.clear();
    absl::string_view previous;
    while (true) {
      const absl::string_view gap = TakeWhile(line, [](char c) { return !IsWordByte(c); });
      const absl::string_view word = TakeWhile(line, IsWordByte);
      if (word.empty()) break;
      TakePair(gap == " " ? previous : "", word, line);
      previous = word;
    }
    if (fields_.empty()) return;
    // An evaluation loop may print steps of its own, so a line's step orders only its keys.
    sink().Add({.fields = fields_, .order = Record::Order::kPerKey});
  }

  bool AcceptsUnended(absl::string_view /*line*/, bool whole) override { return whole; }

  // A traceback's quoted source lines, and its closing `KeyError: 3`, look like metrics.
  bool IsPartOfTraceback(absl::string_view line) {
    if (!in_traceback_) {
      in_traceback_ = absl::StartsWith(line, "Traceback (most recent call last)");
      return in_traceback_;
    }
    in_traceback_ = line.front() == ' ';
    return true;
  }

  // If `text` goes on with a value for `word`, takes it.
  void TakePair(absl::string_view previous, absl::string_view word, absl::string_view& text) {
    absl::string_view rest = text;
    SkipAnyOf(rest, "'\"");
    SkipAnyOf(rest, " \t");
    const bool colon = absl::ConsumePrefix(&rest, ":");
    const bool separated = colon || absl::ConsumePrefix(&rest, "=");
    if (rest.empty() || (!separated && !absl::ascii_isdigit(rest[0]) && rest[0] != '[')) return;
    const bool counter = IsCounterWord(word);
    if ((!separated && !counter) || !CouldBeLogKey(word)) return;
    SkipAnyOf(rest, counter ? " \t'\"[" : " \t'\"");
    const std::optional<PrintedNumber> number = TakePrintedNumber(rest, counter);
    if (!number) return;
    text = rest;

    double value = number->value;
    std::string key(word);
    if (counter) {
      absl::AsciiStrToLower(&key);
      if (colon && key == "step") value = steps_.Next(*number);
    } else if (IsSplitName(previous)) {
      key = absl::StrCat(previous, "_", word);  // `train loss` is not `val loss`.
    }
    fields_.push_back({.key_id = sink().Intern(key).id, .value = value});
  }

  bool in_traceback_ = false;
  RoundedSteps steps_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Parser> NewLogTextParser(RecordSink& sink) {
  return std::make_unique<LogTextParser>(sink);
}

}  // namespace seedbed::metrics
