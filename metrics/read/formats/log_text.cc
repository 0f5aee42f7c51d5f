// Makes records of what a trainer prints: gives each pair its key, and counts a line that is drawn
// again only once.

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

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "metrics/read/formats/line_parser.h"
#include "metrics/read/formats/metric_pattern.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/printed_pairs.h"
#include "metrics/read/formats/printed_table.h"
#include "metrics/read/formats/words.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxLogLineBytes = 64 << 10;
constexpr size_t kMaxPairsInLine = 500;

void RemoveColors(absl::string_view line, std::string& plain) {
  plain.clear();
  bool in_escape = false;
  for (const char c : line) {
    if (!in_escape && c != '\x1B') plain += c;
    in_escape = c == '\x1B' || (in_escape && !absl::ascii_isalpha(c));
  }
}

// Whether the line has a progress bar that is yet to fill, or to give its result.
bool IsUnfinishedBar(absl::string_view line) {
  if (const size_t bar = line.find("%|"); bar != absl::string_view::npos) {
    return !absl::EndsWith(line.substr(0, bar), "100");
  }
  if (absl::StrContains(line, "] - ETA:")) return true;
  // Keras 3: ` 5/40 ━━━━ 0s 2ms/step - loss: 0.9`.
  const size_t bar = line.find(" ━");
  const size_t slash = line.substr(0, bar).rfind('/');
  if (bar == absl::string_view::npos || slash == absl::string_view::npos) return false;
  return !absl::EndsWith(line.substr(0, slash), line.substr(slash + 1, bar - slash - 1));
}

// Whether the line's pairs are no more than `error 404`.
bool MayBeProse(std::span<const PrintedPair> pairs) {
  return pairs.size() == 1 && pairs[0].separator == ' ' && pairs[0].is_plain_integer &&
         !pairs[0].is_counter && pairs[0].split.empty() && pairs[0].scope.empty();
}

// Whether only an earlier name in its line says what the pair is about: `val loss: 1 acc: 2`.
bool FollowsSplit(const PrintedPair& pair) {
  if (pair.split.empty() || !pair.qualifier.empty() || !pair.scope.empty() || pair.position) {
    return false;
  }
  const std::vector<absl::string_view> words = absl::StrSplit(pair.name, absl::ByAnyChar("_/-."));
  return std::ranges::none_of(words, IsSplitName) && !IsBookkeeping(pair.name);
}

// lerobot prints steps 1000, 1200 and 1400 all as `1K`. It logs at a fixed
// stride, so counting lines recovers them.
class RoundedSteps {
 public:
  double Next(const PrintedPair& printed) {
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
  LogTextParser(RecordSink& sink, std::span<const std::string> patterns)
      : LineParser(
            sink,
            {.max_line_bytes = kMaxLogLineBytes, .carriage_return_ends_line = true, .quiet = true}),
        table_(sink) {
    for (const std::string& text : patterns) {
      absl::StatusOr<MetricPattern> pattern = MetricPattern::Parse(text);
      if (!pattern.ok()) continue;
      pattern_ids_.push_back(sink.Intern(pattern->key()).id);
      patterns_.push_back(*std::move(pattern));
    }
  }

 private:
  // The row of a key whose latest value is from a bar that may be drawn again anywhere.
  static constexpr int64_t kUnfinished = -1;

  void ParseLine(absl::string_view line) override {
    if (IsPartOfTraceback(line)) return;
    if (absl::StrContains(line, '\x1B')) {
      RemoveColors(line, plain_);
      line = plain_;
    }
    const bool in_table = table_.Take(line);
    fields_.assign(table_.finished().begin(), table_.finished().end());
    if (!in_table && !fields_.empty()) {
      std::erase_if(fields_, [&](const Field& field) { return HasPattern(field.key_id); });
      AddRecord(false, false);
    }
    const bool unfinished = IsUnfinishedBar(line);
    is_redrawn_ = may_be_prose_ = false;
    if (!in_table && !absl::StrContains(line, "Namespace(")) TakePairs(line, unfinished);
    std::erase_if(fields_, [&](const Field& field) { return HasPattern(field.key_id); });
    TakeMatches(line, unfinished);
    AddRecord(is_redrawn_, may_be_prose_ && fields_.size() == 1);
  }

  // A rule has no number to be cut short, and may close a box.
  bool AcceptsUnended(absl::string_view line, bool whole) override {
    if (whole || line.find_first_not_of("-=+| ") == absl::string_view::npos) return true;
    const auto is_outcome = [](const PrintedPair& pair) { return IsOutcome(pair.name); };
    if (!absl::StrContains(line, "%|") && std::ranges::any_of(scanner_.Scan(line), is_outcome)) {
      sink().Warn(line_number(),
                  "skipped the last line, which has no line end and may be half written");
    }
    return false;
  }

  // A traceback's quoted source lines, and its closing `KeyError: 3`, look like metrics.
  bool IsPartOfTraceback(absl::string_view line) {
    if (!in_traceback_) {
      in_traceback_ = absl::StartsWith(line, "Traceback (most recent call last)");
      return in_traceback_;
    }
    in_traceback_ = line.front() == ' ';
    return true;
  }

  void TakePairs(absl::string_view line, bool unfinished) {
    std::span<const PrintedPair> pairs = scanner_.Scan(line);
    pairs = pairs.first(std::min(pairs.size(), kMaxPairsInLine));
    may_be_prose_ = MayBeProse(pairs) && !HasPattern(KeyOf(pairs[0], {}).id);
    for (const PrintedPair& pair : pairs) {
      if (pair.is_counter) {
        name_.assign(pair.name.data(), pair.name.size());
        absl::AsciiStrToLower(&name_);
        const bool may_be_rounded = pair.separator == ':' && name_ == "step";
        fields_.push_back({.key_id = sink().Intern(name_).id,
                           .value = may_be_rounded ? steps_.Next(pair) : pair.value});
        continue;
      }
      const bool has_namesake = std::ranges::any_of(pairs, [&](const PrintedPair& other) {
        return other.name == pair.name && other.split != pair.split && other.scope == pair.scope;
      });
      const Key key = KeyOf(pair, has_namesake ? pair.split : absl::string_view());
      if (HasPattern(key.id)) continue;
      const auto earlier = std::ranges::find(fields_, key.id, &Field::key_id);
      if (!pair.ambiguous.empty()) {
        sink().CountAmbiguous(
            key.id,
            absl::StrCat("skipped the '", alias_, "' of \"", pair.ambiguous.substr(0, 40),
                         "\" in line ", line_number(), ", and any like it, which may be one ",
                         "number or several; --metric-pattern picks one"));
      } else if (earlier == fields_.end()) {
        AddValue(key.id, pair.value, unfinished);
      } else if (earlier->value != pair.value) {
        sink().CountAmbiguous(
            key.id, absl::StrCat("'", alias_, "' comes twice in line ", line_number(),
                                 ", and the first was read; --metric-pattern picks the other"));
      }
    }
  }

  // `train loss` is always `train_loss`. Other words around a name count only where they part two
  // curves: `actor_loss` goes by `loss` until there is a `critic_loss`.
  Key KeyOf(const PrintedPair& pair, absl::string_view inherited_split) {
    const bool is_split = IsSplitName(pair.qualifier);
    const absl::string_view split = is_split ? pair.qualifier : inherited_split;
    const bool counts = IsAnyWord(pair.name, {"step", "epoch", "iter", "iteration", "episode"});
    const absl::string_view prefix = counts ? pair.qualifier : split;
    alias_.clear();
    absl::StrAppend(&alias_, prefix, prefix.empty() ? "" : "_", pair.name);

    name_.clear();
    if (!pair.scope.empty() && !is_split && !absl::StartsWithIgnoreCase(alias_, pair.scope)) {
      absl::StrAppend(&name_, pair.scope, "/");
    }
    if (!is_split && !counts && !pair.qualifier.empty())
      absl::StrAppend(&name_, pair.qualifier, "_");
    if (!pair.statistic.empty()) absl::StrAppend(&name_, pair.statistic, "_");
    if (split.empty() && FollowsSplit(pair)) absl::StrAppend(&name_, pair.split, "_");
    absl::AsciiStrToLower(&name_);
    name_ += alias_;
    if (pair.position) absl::StrAppend(&name_, "/", *pair.position);
    return name_ == alias_ ? sink().Intern(name_) : sink().InternWithAlias(name_, alias_);
  }

  void TakeMatches(absl::string_view line, bool unfinished) {
    for (size_t i = 0; i < patterns_.size(); ++i) {
      const std::optional<absl::string_view> text = patterns_[i].Find(line);
      if (!text) continue;
      if (const std::optional<double> value = ParseWrappedNumber(*text)) {
        AddValue(pattern_ids_[i], *value, unfinished);
        continue;
      }
      sink().CountSkipped(pattern_ids_[i]);
      sink().Warn(line_number(), absl::StrCat("skipped \"", text->substr(0, 40), "\", which the ",
                                              "--metric-pattern of '", patterns_[i].key(),
                                              "' found, and which is not a number"));
    }
  }

  bool HasPattern(int key_id) const { return std::ranges::count(pattern_ids_, key_id) > 0; }

  void AddValue(int key_id, double value, bool unfinished) {
    fields_.push_back({.key_id = key_id, .value = value});
    int64_t& row = row_of_key_[key_id];
    is_redrawn_ |= row == kUnfinished || row == terminal_row();
    row = unfinished ? kUnfinished : terminal_row();
  }

  void AddRecord(bool replaces, bool may_be_prose) {
    if (fields_.empty()) return;
    // An evaluation loop may print steps of its own, so a line's step orders only its keys.
    sink().Add({.fields = fields_,
                .order = Record::Order::kPerKey,
                .repeat = replaces ? Record::Repeat::kReplaces : Record::Repeat::kSample,
                .may_be_prose = may_be_prose});
    fields_.clear();
  }

  std::vector<MetricPattern> patterns_;
  std::vector<int> pattern_ids_;
  PairScanner scanner_;
  PrintedTable table_;
  RoundedSteps steps_;
  bool in_traceback_ = false;
  absl::flat_hash_map<int, int64_t> row_of_key_;  // The terminal row of each key's latest value.

  // Of the line in hand, and kept for their memory.
  std::string plain_;
  std::string name_;
  std::string alias_;
  std::vector<Field> fields_;
  bool is_redrawn_ = false;
  bool may_be_prose_ = false;
};

}  // namespace

std::unique_ptr<Parser> NewLogTextParser(RecordSink& sink, std::span<const std::string> patterns) {
  return std::make_unique<LogTextParser>(sink, patterns);
}

}  // namespace seedbed::metrics
