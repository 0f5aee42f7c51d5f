#include "coordinator/compose/interpolation.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/scanner.h"

namespace seedbed::compose {
namespace {

// Builds a kText or kName, with one literal for each run of plain text.
class TextBuilder {
 public:
  explicit TextBuilder(Term::Kind kind) : term_{.kind = kind} {}

  void Add(absl::string_view text) { absl::StrAppend(&pending_, text); }
  void Add(Term part) {
    Flush();
    term_.parts.push_back(std::move(part));
  }
  Term Finish() {
    Flush();
    return std::move(term_);
  }
  // An interpolation that stands alone keeps the type of its value.
  Term FinishKeepingType() {
    Term term = Finish();
    return term.parts.size() == 1 ? std::move(term.parts[0]) : std::move(term);
  }

 private:
  void Flush() {
    if (!pending_.empty()) term_.parts.push_back({.literal = Value::String(pending_)});
    pending_.clear();
  }

  Term term_;
  std::string pending_;
};

class InterpolationParser : public Scanner {
 public:
  using Scanner::Scanner;

  absl::StatusOr<Term> WholeText() {
    TextBuilder text(Term::Kind::kText);
    RETURN_IF_ERROR(Text("", text));
    return text.FinishKeepingType();
  }

  absl::StatusOr<Term> WholeArgument() {
    ASSIGN_OR_RETURN(Term term, Element());
    if (!rest_.empty()) return Unexpected();
    return term;
  }

 private:
  absl::Status Unexpected() const override {
    return Invalid(
        "bad interpolation ", Excerpt(whole_), ": ", DescribeUnexpected(whole_, rest_),
        rest_.find_first_of("()=<>!,") == 0 ? "; put a resolver's argument in quotes" : "");
  }

  bool At(absl::string_view mark) const { return absl::StartsWith(rest_, mark); }
  bool Take(absl::string_view mark) { return absl::ConsumePrefix(&rest_, mark); }

  // Reads to the end, or past the closing `quote` if there is one. Backslashes
  // escape only before `${` and that quote.
  absl::Status Text(absl::string_view quote, TextBuilder& text) {
    const auto at_quote = [&] { return !quote.empty() && At(quote); };
    while (!rest_.empty() && !at_quote()) {
      if (At("${")) {
        ASSIGN_OR_RETURN(Term part, Interpolation());
        text.Add(std::move(part));
      } else if (At("\\")) {
        const absl::string_view run = Cut(rest_.find_first_not_of('\\'));
        const bool escapes = At("${") || at_quote();
        text.Add(escapes ? run.substr(0, run.size() / 2) : run);
        if (escapes && run.size() % 2 == 1) text.Add(Cut(1));
      } else {
        text.Add(Cut(rest_.find_first_of("$\\'\"", 1)));
      }
    }
    return Take(quote) ? absl::OkStatus() : Unexpected();
  }

  absl::StatusOr<Term> Interpolation() {
    Take("${");
    SkipBlanks();
    TextBuilder name(Term::Kind::kName);
    ASSIGN_OR_RETURN(const bool may_name_resolver, Path(name));
    Term term{.kind = Term::Kind::kReference};
    term.parts.push_back(name.Finish());
    if (may_name_resolver && TakePunctuation(":")) {
      term.kind = Term::Kind::kCall;
      RETURN_IF_ERROR(Sequence("}", term.parts));
    } else if (!TakePunctuation("}")) {
      return Unexpected();
    }
    return term;
  }

  // Reads `..a.b[c].${d}`, and returns whether a resolver could be so named.
  absl::StatusOr<bool> Path(TextBuilder& name) {
    const NestingLevel level(depth_);
    RETURN_IF_ERROR(CheckNesting(depth_));
    bool plain = !At(".");
    name.Add(Cut(rest_.find_first_not_of('.')));
    for (bool first = true; first || At(".") || At("["); first = false) {
      const bool bracketed = At("[");
      if (bracketed || !first) name.Add(Cut(1));
      if (At("${")) {
        ASSIGN_OR_RETURN(Term part, Interpolation());
        name.Add(std::move(part));
      } else {
        const absl::string_view key = Cut(rest_.find_first_of("\\{}()[]:. \t'\""));
        if (key.empty()) return Unexpected();
        plain = plain && NameLength(key) == key.size();
        name.Add(key);
      }
      if (!bracketed) continue;
      if (!At("]")) return Unexpected();
      name.Add(Cut(1));
      plain = false;
    }
    return plain;
  }

  // Elements between commas, up to and past `close`. One left out is "".
  absl::Status Sequence(absl::string_view close, std::vector<Term>& elements) {
    return Items(close, [&]() -> absl::Status {
      const bool left_out = AtPunctuation(",") || AtPunctuation(close);
      ASSIGN_OR_RETURN(elements.emplace_back(),
                       left_out ? Term{.literal = Value::String("")} : Element());
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Term> Element() {
    if (At("'") || At("\"")) {
      TextBuilder text(Term::Kind::kText);
      RETURN_IF_ERROR(Text(Cut(1), text));
      return text.Finish();
    }
    if (!At("[") && !At("{")) return Unquoted(/*is_key=*/false);
    const bool is_list = Cut(1) == "[";
    SkipBlanks();
    Term term{.kind = is_list ? Term::Kind::kList : Term::Kind::kMap};
    RETURN_IF_ERROR(is_list ? Sequence("]", term.parts) : Pairs(term.parts));
    return term;
  }

  absl::Status Pairs(std::vector<Term>& parts) {
    return Items("}", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(parts.emplace_back(), Unquoted(/*is_key=*/true));
      if (!TakePunctuation(":")) return Unexpected();
      ASSIGN_OR_RETURN(parts.emplace_back(), Element());
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Term> Unquoted(bool is_key) {
    const absl::string_view start = rest_;
    TextBuilder text(Term::Kind::kText);
    while (!AtPunctuation(is_key ? ",]}:" : ",]}")) {
      if (At("${")) {
        if (is_key) return Unexpected();
        ASSIGN_OR_RETURN(Term part, Interpolation());
        text.Add(std::move(part));
      } else if (const absl::string_view character = TakeUnquoted(); !character.empty()) {
        text.Add(character);
      } else if (At(":") || BlankLength(rest_) > 0) {
        text.Add(Cut(std::max<size_t>(BlankLength(rest_), 1)));
      } else {
        break;
      }
    }
    const absl::string_view source = start.substr(0, start.size() - rest_.size());
    if (BlankLength(source) == source.size()) return Unexpected();
    if (!IsTypedWord(source)) return text.FinishKeepingType();
    ASSIGN_OR_RETURN(Value typed, ReadTypedWord(source));
    return Term{.literal = std::move(typed)};
  }
};

}  // namespace

bool IsInterpolation(const Value& value) {
  return value.is_string() && absl::StrContains(value.as_string(), "${");
}

bool IsMissing(const Value& value) { return value.is_string() && value.as_string() == "???"; }

absl::StatusOr<Term> ParseInterpolation(absl::string_view text) {
  RETURN_IF_ERROR(CheckExpressionSize(text.size()));
  return InterpolationParser(text).WholeText();
}

absl::StatusOr<Term> ParseArgument(absl::string_view text) {
  RETURN_IF_ERROR(CheckExpressionSize(text.size()));
  return InterpolationParser(text).WholeArgument();
}

absl::Status CheckInterpolations(const TreeNode& node) {
  const Value& tree = *node.value;
  if (IsInterpolation(tree)) {
    const absl::Status status = ParseInterpolation(tree.as_string()).status();
    if (!status.ok()) return Locate(status, tree.origin(), node.Path());
  } else if (tree.is_list()) {
    for (size_t i = 0; i < tree.items().size(); ++i) {
      RETURN_IF_ERROR(CheckInterpolations({&tree.items()[i], &node, absl::StrCat(i)}));
    }
  } else if (tree.is_map()) {
    for (const auto& [key, value] : tree.entries()) {
      RETURN_IF_ERROR(CheckInterpolations({&value, &node, key.Str()}));
    }
  }
  return absl::OkStatus();
}

}  // namespace seedbed::compose
