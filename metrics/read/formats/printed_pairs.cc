#include "metrics/read/formats/printed_pairs.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "metrics/read/formats/cells.h"
#include "metrics/read/formats/words.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxLogKeyBytes = 100;

bool IsWordByte(char c) {
  return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) || c == '_' || c == '/' || c == '.' ||
         c == '-' || c == '@';
}

// These are printed in ways that others are not: `step 200 of 500`, `Epoch [3/10]`.
bool IsCounterWord(absl::string_view word) {
  return IsAnyWord(word, {"step", "global_step", "epoch", "iter", "iteration", "episode", "batch",
                          "update", "round"});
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

// Whether `word` before a name may make it another metric's.
bool CouldQualify(absl::string_view word) {
  return word.size() <= kMaxLogKeyBytes && std::ranges::all_of(word, absl::ascii_isalpha) &&
         !IsAnyWord(word, {"a", "and", "at", "of", "the", "with", "final", "current", "last",
                           "info", "debug", "warning"});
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

bool IsNumberByte(char c) { return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+'; }

absl::string_view TakeNumberToken(absl::string_view& text) { return TakeWhile(text, IsNumberByte); }

// `text` has a comma between digits, which may also part a list or mark decimals.
std::optional<double> ParseThousands(absl::string_view text, absl::string_view name) {
  const std::optional<CounterName> counter = AsCounter(name);
  const bool is_large = counter ? counter->period != CounterName::Period::kEpoch
                                : IsOutcome(name) && absl::StrContains(text, '.');
  return is_large ? ParseWithMark(text, '.') : std::nullopt;
}

// `9842/10000 (98%)` is 98.42. `rest` follows the fraction.
std::optional<double> ParsePercentage(absl::string_view fraction, absl::string_view rest) {
  const size_t slash = fraction.find('/');
  const std::optional<double> part = ParseNumber(fraction.substr(0, slash));
  const std::optional<double> all = ParseNumber(fraction.substr(slash + 1));
  SkipAnyOf(rest, " (");
  const std::optional<double> rounded = ParseNumber(TakeNumberToken(rest));
  if (!part || !all || *all == 0 || !rounded || !absl::StartsWith(rest, "%")) return std::nullopt;
  const double percent = 100 * *part / *all;
  return std::abs(percent - *rounded) <= 1 ? std::optional(percent) : std::nullopt;
}

// Takes numbers that `mark`, a comma or a slash, joins.
void TakeJoinedNumbers(absl::string_view& text, char mark, PrintedPair& pair) {
  absl::string_view rest = text;
  absl::string_view joined = TakeWhile(rest, [&](char c) { return c == mark || IsNumberByte(c); });
  joined = joined.substr(0, joined.find_last_not_of(".,") + 1);
  text.remove_prefix(joined.size());
  std::optional<double> value;
  if (mark == ',') {
    value = ParseThousands(joined, pair.name);
  } else if (IsOutcome(pair.name)) {
    value = ParsePercentage(joined, text);
  }
  pair.value = value.value_or(0);
  if (!value) pair.ambiguous = joined;
}

// Takes the number that `text` starts with, unless it is only the start of a
// time, a date, a size or a progress bar.
bool TakePrintedNumber(absl::string_view& text, PrintedPair& pair) {
  absl::string_view rest = text;
  absl::string_view token = TakeNumberToken(rest);
  absl::ConsumeSuffix(&token, ".");
  if (absl::ConsumeSuffix(&token, "K") || absl::ConsumeSuffix(&token, "k")) {
    pair.unit = 1e3;
  } else if (absl::ConsumeSuffix(&token, "M")) {
    pair.unit = 1e6;
  }
  const std::optional<double> value = ParseNumber(token);
  const char mark = rest.size() > 1 && absl::ascii_isdigit(rest[1]) ? rest[0] : ' ';
  if (!value || mark == ':' || mark == '_' || absl::StartsWith(rest, "%|")) return false;
  if (mark == ',' || (mark == '/' && !pair.is_counter)) {
    rest = text;
    TakeJoinedNumbers(rest, mark, pair);
    if (pair.is_counter && !pair.ambiguous.empty()) return false;
  } else {
    pair.value = *value * pair.unit;
    pair.is_plain_integer = token.find_first_not_of("-0123456789") == absl::string_view::npos &&
                            !absl::StartsWith(rest, "%");
  }
  if (pair.is_counter && absl::ConsumePrefix(&rest, "/")) TakeWhile(rest, absl::ascii_isdigit);
  text = rest;
  return true;
}

// Whether `rest` follows a value, rather than a number in a sentence: `loss 0.5 | `, not `Loaded 5
// images`. Another pair may follow, whose name has up to two words.
bool EndsPair(absl::string_view rest) {
  absl::ConsumePrefix(&rest, "%");
  for (int words = 0; words <= 2; ++words) {
    SkipAnyOf(rest, " ");
    if (words == 0 && (rest.empty() || absl::StrContains(",;|(\t", rest[0]) ||
                       absl::StartsWith(rest, "- ") || !absl::ascii_isascii(rest[0]))) {
      return true;
    }
    if (words > 0 && !rest.empty() && absl::StrContains(":=", rest[0])) return true;
    const absl::string_view word = TakeWhile(rest, IsWordByte);
    if (word.empty()) return false;
    const size_t sign = word[0] == '-' && word.size() > 1 ? 1 : 0;
    if (absl::ascii_isdigit(word[sign]) || ParseNumber(word)) return words > 0;
  }
  return false;
}

}  // namespace

std::span<const PrintedPair> PairScanner::Scan(absl::string_view line) {
  rest_ = line;
  pairs_.clear();
  open_dicts_.clear();
  dict_key_ = previous_ = scope_ = outer_scope_ = split_ = {};
  loose_words_ = 0;
  while (true) {
    TakeGap(TakeWhile(rest_, [](char c) { return !IsWordByte(c); }));
    const absl::string_view word = TakeWhile(rest_, IsWordByte);
    if (word.empty()) break;
    TakeWord(word);
  }
  const auto is_spaced = [](const PrintedPair& pair) {
    return pair.separator == ' ' && !pair.is_counter;
  };
  if (std::ranges::any_of(pairs_, is_spaced) && !LooksLikeMetrics()) {
    std::erase_if(pairs_, is_spaced);
  }
  return pairs_;
}

void PairScanner::TakeGap(absl::string_view gap) {
  after_space_ = gap == " ";
  if (after_space_) return;
  after_quantity_ = false;
  previous_ = {};
  loose_words_ = 0;
  for (const char c : gap) {
    if (c == '{') open_dicts_.push_back(std::exchange(dict_key_, {}));
    if (c == '}' && !open_dicts_.empty()) open_dicts_.pop_back();
  }
}

void PairScanner::TakeWord(absl::string_view word) {
  const bool is_pair = TakePair(word);
  // `[val]`, `Test set:`, `Train Epoch: 1`, `valid on 'dev' subset`.
  if (!is_pair && loose_words_ == 0 && IsSplitName(word))
    outer_scope_ = std::exchange(scope_, word);
  // A time, a level or a dash is no part of a sentence, and a word after a number is its unit.
  const bool is_prose = !is_pair && CouldBeLogKey(word) && absl::ascii_isalpha(word.back());
  const bool is_unit = std::exchange(after_quantity_, after_space_ && ParseNumber(word));
  loose_words_ = is_prose ? loose_words_ + 1 : 0;
  before_previous_ = previous_;
  previous_ = is_pair || (is_unit && !IsSplitName(word)) ? absl::string_view() : word;
}

bool PairScanner::TakePair(absl::string_view word) {
  absl::string_view rest = rest_;
  const bool is_quoted = !rest.empty() && (rest[0] == '\'' || rest[0] == '"');
  SkipAnyOf(rest, "'\"");
  SkipAnyOf(rest, " \t");
  if ((absl::StartsWith(rest, "is ") || absl::StartsWith(rest, "is:")) && IsOutcome(word)) {
    rest.remove_prefix(2);
    SkipAnyOf(rest, " ");
  }
  PrintedPair pair = {.name = word};
  if (!rest.empty() && (rest[0] == ':' || rest[0] == '=')) {
    pair.separator = rest[0];
    rest.remove_prefix(1);
  }
  const bool is_spaced = pair.separator == ' ';
  SkipAnyOf(rest, is_spaced ? "" : " \t'\"");
  if (rest.empty() || (is_spaced && is_quoted)) return false;
  if (is_quoted && rest[0] == '{') dict_key_ = word;
  if (is_spaced && absl::ascii_isalpha(rest[0]) && !absl::StartsWithIgnoreCase(rest, "nan") &&
      !absl::StartsWith(rest, "inf") && !absl::StartsWith(rest, "tensor(")) {
    return false;
  }
  if (!CouldBeLogKey(word)) return false;

  if (CouldQualify(previous_)) pair.qualifier = previous_;
  if (IsSplitName(pair.qualifier) &&
      IsAnyWord(before_previous_,
                {"best", "max", "min", "highest", "lowest", "mean", "avg", "average"})) {
    pair.statistic = before_previous_;
  }
  pair.is_counter =
      IsCounterWord(word) && !IsAnyWord(pair.qualifier, {"best", "max", "per", "every"});
  pair.scope = open_dicts_.empty() || open_dicts_.back().empty() ? scope_ : open_dicts_.back();
  pair.split = IsSplitName(pair.qualifier) ? pair.qualifier : split_;
  if (pair.is_counter) {
    SkipAnyOf(rest, "[ ");
  } else {
    if (is_spaced && (IsSplitName(word) || !absl::ascii_isascii(word.back()))) return false;
    SkipNumberWrapper(rest);
    if (absl::ConsumePrefix(&rest, "[")) return !is_spaced && TakeList(pair, rest);
  }
  if (!TakePrintedNumber(rest, pair)) return false;
  if (is_spaced && !pair.is_counter) {
    absl::string_view after = rest;
    absl::ConsumePrefix(&after, ")");
    if (!EndsPair(after) || (loose_words_ > 1 && !IsOutcome(word))) return false;
  }
  // The word may yet be something else, as in `Test: 5/20 loss 0.5`.
  if (!pair.ambiguous.empty()) {
    pairs_.push_back(pair);
    return false;
  }
  rest_ = rest;
  if (!pair.is_counter) {
    split_ = pair.split;
    // In `val loss`, the split is part of one name.
    if (!scope_.empty() && pair.qualifier.data() == scope_.data()) scope_ = outer_scope_;
  }
  pairs_.push_back(pair);
  if (pair.is_counter && absl::EqualsIgnoreCase(word, "epoch")) TakeBatchOfEpoch();
  return true;
}

// `text` follows the opening bracket.
bool PairScanner::TakeList(PrintedPair pair, absl::string_view text) {
  const size_t first = pairs_.size();
  for (size_t position = 0; position <= kMaxListLength; ++position) {
    SkipAnyOf(text, ", ");
    if (position > 0 && absl::ConsumePrefix(&text, "]")) {
      rest_ = text;
      return true;
    }
    const std::optional<double> value = ParseNumber(TakeNumberToken(text));
    if (!value) break;
    pair.value = *value;
    pair.position = position;
    pairs_.push_back(pair);
  }
  pairs_.resize(first);
  return false;
}

// `Epoch: [3][100/600]` and `epoch 3 | 100 / 600` count within the epoch.
void PairScanner::TakeBatchOfEpoch() {
  absl::string_view rest = rest_;
  SkipAnyOf(rest, "][:| ");
  const std::optional<double> batch = ParseNumber(TakeWhile(rest, absl::ascii_isdigit));
  SkipAnyOf(rest, " ");
  if (batch && absl::StartsWith(rest, "/")) {
    pairs_.push_back({.name = "batch", .value = *batch, .is_counter = true});
  }
}

bool PairScanner::LooksLikeMetrics() const {
  return std::ranges::any_of(pairs_, &PrintedPair::is_counter) ||
         std::ranges::any_of(pairs_, [](const PrintedPair& pair) { return IsOutcome(pair.name); });
}

}  // namespace seedbed::metrics
