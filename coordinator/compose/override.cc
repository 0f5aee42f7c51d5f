#include "coordinator/compose/override.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/override_functions.h"
#include "coordinator/compose/word.h"

namespace seedbed::compose {
namespace {

bool IsWholeName(absl::string_view text) {
  return !text.empty() && NameLength(text) == text.size();
}

// `a`, `$a` or `a.0.b`.
bool IsDottedKey(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  return std::ranges::all_of(parts, [&parts](absl::string_view part) {
    return IsWholeName(absl::StrReplaceAll(part, {{"$", "_"}})) ||
           (parts.size() > 1 && !part.empty() && UnsignedLength(part) == part.size());
  });
}

// `a/b`.
bool IsGroupPath(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '/');
  return std::ranges::all_of(parts, IsWholeName);
}

class OverrideValueParser {
 public:
  // The value starts at `start` in `text`.
  OverrideValueParser(absl::string_view text, size_t start)
      : whole_(text), rest_(text.substr(start)) {}

  absl::StatusOr<Element> Whole() {
    rest_.remove_prefix(BlankLength(rest_));
    if (rest_.empty()) return Element{.scalar = Value::String("")};
    Element choice{.kind = Element::Kind::kChoice};
    do {
      ASSIGN_OR_RETURN(choice.items.emplace_back(), Next());
    } while (Take(','));
    if (!rest_.empty()) return Unexpected();
    return choice.items.size() == 1 ? std::move(choice.items[0]) : std::move(choice);
  }

 private:
  absl::Status Unexpected() const {
    return Invalid(DescribeUnexpected(whole_, rest_),
                   rest_.empty()
                       ? ""
                       : "; Hydra takes such text only in quotes of its own, as in \"key='a=b'\"");
  }

  // Punctuation is consumed with the blanks before it and, unless it closes, those after it.
  bool At(absl::string_view set) const {
    return rest_.substr(BlankLength(rest_), 1).find_first_of(set) == 0;
  }
  bool Take(char mark) {
    if (!At({&mark, 1})) return false;
    rest_.remove_prefix(BlankLength(rest_) + 1);
    if (!absl::StrContains(")]}", mark)) rest_.remove_prefix(BlankLength(rest_));
    return true;
  }

  // A name and then `mark`, which are consumed only together.
  std::optional<std::string> TakeNameBefore(char mark) {
    const absl::string_view start = rest_;
    const std::optional<Word> word = ScanWord(rest_);
    if (!word || word->kind != Word::Kind::kName) return std::nullopt;
    rest_.remove_prefix(word->source.size());
    if (Take(mark)) return std::string(word->source);
    rest_ = start;
    return std::nullopt;
  }

  // Calls `item` for each of those between commas, up to and past `close`.
  template <typename ReadItem>
  absl::Status Items(char close, const ReadItem& item) {
    const NestingLevel level(depth_);
    RETURN_IF_ERROR(CheckNesting(depth_));
    if (Take(close)) return absl::OkStatus();
    do {
      RETURN_IF_ERROR(item());
    } while (Take(','));
    return Take(close) ? absl::OkStatus() : Unexpected();
  }

  absl::StatusOr<Element> Next() {
    if (Take('[')) return List();
    if (Take('{')) return Dict();
    if (rest_.substr(0, 1).find_first_of("'\"") == 0) return Quoted();
    if (std::optional<std::string> function = TakeNameBefore('('))
      return Call(*std::move(function));
    ASSIGN_OR_RETURN(Value scalar, Unquoted(/*is_key=*/false));
    return Element{.scalar = std::move(scalar)};
  }

  absl::StatusOr<Element> List() {
    Element list{.kind = Element::Kind::kList};
    RETURN_IF_ERROR(Items(']', [&]() -> absl::Status {
      ASSIGN_OR_RETURN(list.items.emplace_back(), Next());
      return absl::OkStatus();
    }));
    return list;
  }

  absl::StatusOr<Element> Dict() {
    Element dict{.kind = Element::Kind::kDict};
    RETURN_IF_ERROR(Items('}', [&]() -> absl::Status {
      ASSIGN_OR_RETURN(dict.keys.emplace_back(), Unquoted(/*is_key=*/true));
      if (!Take(':')) return Unexpected();
      ASSIGN_OR_RETURN(dict.items.emplace_back(), Next());
      return absl::OkStatus();
    }));
    return dict;
  }

  absl::StatusOr<Element> Call(std::string name) {
    FunctionCall call{.name = std::move(name)};
    RETURN_IF_ERROR(Items(')', [&]() -> absl::Status {
      const std::optional<std::string> keyword = TakeNameBefore('=');
      if (!keyword && !call.named.empty())
        return Invalid("a positional argument follows a named one");
      Element& argument = keyword ? call.named[*keyword] : call.positional.emplace_back();
      ASSIGN_OR_RETURN(argument, Next());
      return absl::OkStatus();
    }));
    return ApplyOverrideFunction(std::move(call));
  }

  // Backslashes escape only before the quote.
  absl::StatusOr<Element> Quoted() {
    const char quote = rest_[0];
    std::string text;
    size_t backslashes = 0;
    for (rest_.remove_prefix(1); !rest_.empty();) {
      const char next = rest_[0];
      rest_.remove_prefix(1);
      if (next == quote) {
        text.resize(text.size() - (backslashes + 1) / 2);
        if (backslashes % 2 == 0) return Element{.quote = quote, .scalar = Value::String(text)};
      }
      backslashes = next == '\\' ? backslashes + 1 : 0;
      text += next;
    }
    return Invalid("a quote is never closed");
  }

  // From `${` to the first `}`, or 0.
  size_t InterpolationLength() const {
    const size_t close = absl::StartsWith(rest_, "${") ? rest_.find('}') : 0;
    return close == absl::string_view::npos || close <= 2 ? 0 : close + 1;
  }

  absl::StatusOr<Value> Unquoted(bool is_key) {
    const absl::string_view start = rest_;
    std::string text;
    while (BlankLength(rest_) < rest_.size() && !At(is_key ? "(),]}=:" : "(),]}=")) {
      const absl::string_view before = rest_;
      const size_t verbatim = std::max(is_key ? 0 : InterpolationLength(), BlankLength(rest_));
      if (const std::optional<Word> word = ScanWord(rest_); word && verbatim == 0) {
        absl::StrAppend(&text, word->Text());
        rest_.remove_prefix(word->source.size());
        continue;
      }
      if (!Take(':')) rest_.remove_prefix(verbatim);
      if (rest_.size() == before.size()) break;
      absl::StrAppend(&text, before.substr(0, before.size() - rest_.size()));
    }
    const absl::string_view source = start.substr(0, start.size() - rest_.size());
    if (source.empty()) return Unexpected();
    if (BlankLength(rest_) == rest_.size()) rest_.remove_prefix(rest_.size());
    const std::optional<Word> word = ScanWord(source);
    return word && word->source == source ? word->Meaning() : Value::String(text);
  }

  absl::string_view whole_;
  absl::string_view rest_;
  int depth_ = 0;
};

absl::Status ReadOverride(Override& parsed) {
  RETURN_IF_ERROR(CheckExpressionSize(parsed.text.size()));
  const size_t equals = parsed.text.find('=');
  absl::string_view target = absl::string_view(parsed.text).substr(0, equals);
  if (absl::ConsumePrefix(&target, "~")) {
    parsed.action = Override::Action::kDelete;
  } else if (absl::ConsumePrefix(&target, "+")) {
    parsed.action =
        absl::ConsumePrefix(&target, "+") ? Override::Action::kForceAdd : Override::Action::kAdd;
  }
  const size_t at = target.find('@');
  parsed.key = std::string(target.substr(0, at));
  if (at != absl::string_view::npos) parsed.package = std::string(target.substr(at + 1));
  const bool good_package = parsed.package.value_or("").empty() || IsDottedKey(*parsed.package);
  if (!(IsDottedKey(parsed.key) || IsGroupPath(parsed.key)) || !good_package) {
    return Invalid(Excerpt(target),
                   " is not a key; write one as optimizer.lr, layers.0, task/env or model@actor");
  }
  if (equals == std::string::npos) {
    return parsed.action == Override::Action::kDelete ? absl::OkStatus()
                                                      : Invalid("expected KEY=VALUE");
  }
  ASSIGN_OR_RETURN(parsed.value, OverrideValueParser(parsed.text, equals + 1).Whole());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Value> Element::ToValue(const Origin& origin) const {
  if (is_sweep()) return Invalid("a sweep cannot stand inside a list, a dict or another sweep");
  Value value = kind == Kind::kScalar ? scalar : kind == Kind::kList ? Value::List() : Value::Map();
  value.set_origin(origin);
  for (size_t i = 0; i < items.size(); ++i) {
    ASSIGN_OR_RETURN(Value item, items[i].ToValue(origin));
    if (kind == Kind::kList) {
      value.items().push_back(std::move(item));
    } else if (keys[i].is_null()) {
      return Invalid("a key cannot be null");
    } else {
      value.Set(keys[i], std::move(item));
    }
  }
  return value;
}

absl::StatusOr<Override> ParseOverride(absl::string_view text) {
  Override parsed{.text = std::string(text), .origin = Origin::Named("override " + Excerpt(text))};
  RETURN_IF_ERROR(Locate(ReadOverride(parsed), parsed.origin));
  return parsed;
}

absl::StatusOr<std::vector<Override>> ParseOverrides(const std::vector<std::string>& texts) {
  std::vector<Override> overrides;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(overrides.emplace_back(), ParseOverride(text));
  }
  return overrides;
}

}  // namespace seedbed::compose
