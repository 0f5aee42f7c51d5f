#include "coordinator/compose/yaml_source.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unicode.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/python_text.h"

namespace seedbed::compose {
namespace {

bool StartsWithAny(absl::string_view text, absl::string_view set) {
  return !text.empty() && absl::StrContains(set, text[0]);
}

size_t IndentOf(absl::string_view text) {
  return std::min(text.find_first_not_of(' '), text.size());
}

// The position after the end of the line that holds `position`.
size_t NextLine(absl::string_view text, size_t position) {
  return std::min(text.find('\n', position), text.size() - 1) + 1;
}

absl::Status CheckCharacters(absl::string_view text, Origin& origin) {
  constexpr int kMaxOpenBrackets = 10'000;
  constexpr size_t kMaxPunctuation = kMaxValues / 2;
  int open_brackets = 0;
  size_t punctuation = 0;
  for (origin.line = 1; !text.empty();) {
    const Character character = FirstCharacter(text);
    const char32_t code = character.code;
    text.remove_prefix(character.bytes.size());
    if (code == '\n') {
      ++origin.line;
    } else if (character.IsStrayByte()) {
      return Invalid("this is not UTF-8 text; save the file as UTF-8");
    } else if ((code < ' ' && code != '\t') || (code >= 0x7F && code < 0xA0)) {
      return Invalid("YAML does not allow the control character ", HexEscape(code));
    } else if (code == ']' || code == '}') {
      open_brackets = std::max(open_brackets - 1, 0);
    } else if (code == '[' || code == '{' || code == ',') {
      if (code != ',' && ++open_brackets > kMaxOpenBrackets) return CheckNesting(open_brackets);
      if (open_brackets > 0 && ++punctuation > kMaxPunctuation) {
        return BeyondLimit("more than ", kMaxPunctuation, " items stand in brackets");
      }
    }
  }
  return absl::OkStatus();
}

// Null if the quote that starts `text` is never closed, which yaml-cpp allows.
std::optional<size_t> QuotedLength(absl::string_view text) {
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[0] == '"' ? text[i] == '\\' : text.substr(i, 2) == "''") {
      ++i;
    } else if (text[i] == text[0]) {
      return i + 1;
    }
  }
  return std::nullopt;
}

// yaml-cpp turns the escapes `\N` and `\_` into Latin-1 bytes.
std::string WithLatin1AsUtf8(absl::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    text.remove_prefix(bytes.size());
    AppendUtf8(bytes.size() == 1 ? code & 0xFFU : code, &repaired);
  }
  return repaired;
}

// Spaces before the first word of `lines`.
size_t FirstIndent(absl::string_view lines) {
  const size_t word = std::min(lines.find_first_not_of(" \n"), lines.size());
  return word - (lines.substr(0, word).rfind('\n') + 1);
}

// Consumes the block scalar that starts `text`, whose last lines yaml-cpp misreads. What
// it made of the block, `rough`, shows how much of the indentation is content.
std::string ConsumeBlock(absl::string_view& text, absl::string_view rough) {
  const absl::string_view header = text.substr(0, text.find_first_of(" \t\n"));
  text.remove_prefix(NextLine(text, 0));
  const size_t indent = FirstIndent(text) - FirstIndent(rough);
  std::string content;
  size_t empty_lines = 0;
  bool last_folds = false;
  bool last_ended = false;
  while (!text.empty()) {
    absl::string_view line = text.substr(0, NextLine(text, 0));
    const bool ended = absl::ConsumeSuffix(&line, "\n");
    if (IndentOf(line) < std::min(indent, line.size())) break;
    text.remove_prefix(NextLine(text, 0));
    if (line.size() <= indent) {
      empty_lines += ended ? 1 : 0;
      continue;
    }
    line.remove_prefix(indent);
    const bool folds = header[0] == '>' && !StartsWithAny(line, " \t");
    if (last_ended) content += !folds || !last_folds ? "\n" : empty_lines == 0 ? " " : "";
    content.append(std::exchange(empty_lines, 0), '\n').append(line.data(), line.size());
    last_folds = folds;
    last_ended = ended;
  }
  if (last_ended && !absl::StrContains(header, '-')) content += '\n';
  if (absl::StrContains(header, '+')) content.append(empty_lines, '\n');
  return content;
}

}  // namespace

absl::StatusOr<YamlSource> YamlSource::Decode(absl::string_view bytes, const Origin& file) {
  if (bytes.size() > kMaxFileBytes) {
    return Locate(BeyondLimit("larger than ", kMaxFileBytes >> 20, " MiB"), file);
  }
  std::string text = absl::StrReplaceAll(DecodeText(bytes), {{"\r", "\n"}, {"\xC2\x85", "\n"}});
  Origin origin = file;
  if (const absl::Status status = CheckCharacters(text, origin); !status.ok())
    return Locate(status, origin);
  return YamlSource(std::move(text));
}

absl::string_view YamlSource::LineAt(size_t position) const {
  absl::string_view rest = text_;
  rest.remove_prefix(rest.substr(0, position).rfind('\n') + 1);
  return rest.substr(0, rest.find('\n'));
}

absl::string_view YamlSource::NodeAt(size_t position) const {
  absl::string_view node = absl::ClippedSubstr(text_, position);
  while (StartsWithAny(node, "&!")) {
    node = absl::StripLeadingAsciiWhitespace(
        absl::ClippedSubstr(node, node.find_first_of(" \t\n,]}\"")));
  }
  return node;
}

bool YamlSource::IsLiteral(size_t position) const {
  return StartsWithAny(NodeAt(position), "'\"|>");
}

absl::StatusOr<std::string> YamlSource::ReadLiteral(size_t position, absl::string_view content) {
  absl::string_view node = NodeAt(position);
  const size_t start = text_.size() - node.size();
  if (StartsWithAny(node, "'\"")) {
    const std::optional<size_t> length = QuotedLength(node);
    if (!length) return Invalid("this quote is never closed");
    literals_.emplace_back(start, start + *length);
    return WithLatin1AsUtf8(content);
  }
  if (content.find_first_not_of(" \n") == absl::string_view::npos) return std::string(content);
  std::string block = ConsumeBlock(node, content);
  literals_.emplace_back(start, text_.size() - node.size());
  return block;
}

bool YamlSource::HasColon(size_t position, absl::string_view key) const {
  const absl::string_view before =
      absl::StripTrailingAsciiWhitespace(absl::string_view(text_).substr(0, position));
  absl::string_view after = NodeAt(position);
  return (absl::ConsumePrefix(&after, key) &&
          absl::StartsWith(absl::StripLeadingAsciiWhitespace(after), ":")) ||
         absl::EndsWith(before, "?");
}

bool YamlSource::IsStrayComma(size_t position) const {
  return StartsWithAny(absl::ClippedSubstr(text_, position), ",");
}

absl::Status YamlSource::CheckTabs(Origin file) const {
  auto literal = literals_.begin();
  for (size_t at = text_.find_first_of("\t#"); at != std::string::npos;
       at = text_.find_first_of("\t#", at)) {
    while (literal != literals_.end() && literal->second <= at) ++literal;
    if (literal != literals_.end() && literal->first <= at) {
      at = literal->second;
    } else if (text_[at] == '#') {
      const bool is_comment = at == 0 || absl::StrContains(" \n'\"]}", text_[at - 1]);
      at = is_comment ? NextLine(text_, at) : at + 1;
    } else {
      file.line = 1 + static_cast<int>(std::count(
                          text_.begin(), text_.begin() + static_cast<ptrdiff_t>(at), '\n'));
      return Locate(Invalid("Hydra refuses a tab outside quotes; use spaces"), file);
    }
  }
  return absl::OkStatus();
}

absl::Status YamlSource::CheckNoBreakSpaces(Origin file) const {
  auto literal = literals_.begin();
  file.line = 0;
  for (const absl::string_view line : absl::StrSplit(text_, '\n')) {
    ++file.line;
    const size_t column = line.find("\u00a0");
    if (column == absl::string_view::npos) continue;
    const size_t at = line.data() - text_.data() + column;
    while (literal != literals_.end() && literal->second <= at) ++literal;
    if (literal != literals_.end() && literal->first <= at) continue;
    const absl::string_view before = absl::StripLeadingAsciiWhitespace(line.substr(0, column));
    const bool is_key =
        absl::EndsWith(before, ":") && before.find_first_of(" #") == absl::string_view::npos;
    if (before.empty() || before == "-" || is_key) {
      return Locate(Invalid("a no-break space (U+00A0) stands where YAML needs a plain space, in ",
                            Excerpt(line)),
                    file);
    }
  }
  return absl::OkStatus();
}

}  // namespace seedbed::compose
