#include "coordinator/compose/override.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/scanner.h"
#include "re2/re2.h"

namespace seedbed::compose {
namespace {

// `a`, `$a` or `a.0.b`.
bool IsDottedKey(const std::string& text) {
  static const LazyRE2 kPart = {R"([A-Za-z_$][\w$-]*|0|[1-9](_?\d)*)"};
  const std::vector<std::string> parts = absl::StrSplit(text, '.');
  if (parts.size() == 1 && absl::ascii_isdigit(text[0])) return false;
  return std::ranges::all_of(parts, [](const auto& part) { return RE2::FullMatch(part, *kPart); });
}

// `a/b`.
bool IsGroupPath(const std::string& text) {
  static const LazyRE2 kPath = {R"([A-Za-z_][\w-]*(/[A-Za-z_][\w-]*)*)"};
  return RE2::FullMatch(text, *kPath);
}

class OverrideValueParser : public Scanner {
 public:
  using Scanner::Scanner;

  // Reads what follows the first `=`.
  absl::StatusOr<Element> Whole() {
    Cut(rest_.find('=') + 1);
    SkipBlanks();
    if (rest_.empty()) return Element{.scalar = Value::String("")};
    Element choice{.kind = Element::Kind::kChoice};
    do {
      ASSIGN_OR_RETURN(choice.items.emplace_back(), Next());
    } while (TakePunctuation(","));
    if (!rest_.empty()) return Unexpected();
    return choice.items.size() == 1 ? std::move(choice.items[0]) : std::move(choice);
  }

 private:
  absl::Status Unexpected() const override {
    return Invalid(DescribeUnexpected(whole_, rest_),
                   rest_.empty()
                       ? ""
                       : "; Hydra takes such text only in quotes of its own, as in \"key='a=b'\"");
  }

  // A name and then `mark`, which are consumed only together.
  std::optional<std::string> TakeNameBefore(absl::string_view mark) {
    const absl::string_view start = rest_;
    const absl::string_view name = Cut(NameLength(rest_));
    if (!name.empty() && !IsTypedWord(name) && TakePunctuation(mark)) return std::string(name);
    rest_ = start;
    return std::nullopt;
  }

  absl::StatusOr<Element> Next() {
    if (TakePunctuation("[")) return List();
    if (TakePunctuation("{")) return Dict();
    if (rest_.substr(0, 1).find_first_of("'\"") == 0) return Quoted();
    if (std::optional<std::string> function = TakeNameBefore("("))
      return Call(*std::move(function));
    ASSIGN_OR_RETURN(Value scalar, Unquoted(/*is_key=*/false));
    return Element{.scalar = std::move(scalar)};
  }

  absl::StatusOr<Element> List() {
    Element list{.kind = Element::Kind::kList};
    RETURN_IF_ERROR(Items("]", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(list.items.emplace_back(), Next());
      return absl::OkStatus();
    }));
    return list;
  }

  absl::StatusOr<Element> Dict() {
    Element dict{.kind = Element::Kind::kDict};
    RETURN_IF_ERROR(Items("}", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(dict.keys.emplace_back(), Unquoted(/*is_key=*/true));
      if (!TakePunctuation(":")) return Unexpected();
      ASSIGN_OR_RETURN(dict.items.emplace_back(), Next());
      return absl::OkStatus();
    }));
    return dict;
  }

  absl::StatusOr<Element> Call(std::string name) {
    FunctionCall call{.name = std::move(name)};
    RETURN_IF_ERROR(Items(")", [&]() -> absl::Status {
      const std::optional<std::string> keyword = TakeNameBefore("=");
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
    const char quote = Cut(1)[0];
    std::string text;
    size_t backslashes = 0;
    while (!rest_.empty()) {
      const char next = Cut(1)[0];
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
    while (BlankLength(rest_) < rest_.size() && !AtPunctuation(is_key ? "(),]}=:" : "(),]}=")) {
      const absl::string_view before = rest_;
      const size_t verbatim = std::max(is_key ? 0 : InterpolationLength(), BlankLength(rest_));
      if (const absl::string_view character = verbatim == 0 ? TakeUnquoted() : "";
          !character.empty()) {
        absl::StrAppend(&text, character);
        continue;
      }
      if (!TakePunctuation(":")) Cut(verbatim);
      if (rest_.size() == before.size()) break;
      absl::StrAppend(&text, before.substr(0, before.size() - rest_.size()));
    }
    const absl::string_view source = start.substr(0, start.size() - rest_.size());
    if (source.empty()) return Unexpected();
    if (BlankLength(rest_) == rest_.size()) SkipBlanks();
    return IsTypedWord(source) ? ReadTypedWord(source) : Value::String(text);
  }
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
  ASSIGN_OR_RETURN(parsed.value, OverrideValueParser(parsed.text).Whole());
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
