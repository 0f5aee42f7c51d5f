#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {
namespace {

std::string EscapeMarkdown(const std::string& text) {
  const auto is_alnum = [&](size_t i) { return i < text.size() && absl::ascii_isalnum(text[i]); };
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool emphasis = c == '_' && !(is_alnum(i - 1) && is_alnum(i + 1));
    const bool list_marker = i == 0 && (c == '-' || c == '+');
    const bool link = c == ':' && text.compare(i, 3, "://") == 0;
    if (emphasis || list_marker || link || absl::StrContains("\\`*[]|~$#@", c)) escaped += '\\';
    escaped += c;
  }
  return absl::StrReplaceAll(escaped, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string MarkdownRow(const std::vector<std::string>& cells, size_t name_columns) {
  std::string row = "|";
  for (size_t i = 0; i < cells.size(); ++i) {
    absl::StrAppend(&row, " ", i < name_columns ? EscapeMarkdown(cells[i]) : cells[i], " |");
  }
  return row + "\n";
}

std::string MarkdownList(const std::vector<std::string>& items, absl::string_view heading) {
  if (items.empty()) return "";
  std::string list = absl::StrCat("\n### ", heading, "\n\n");
  for (const std::string& item : items) absl::StrAppend(&list, "- ", EscapeMarkdown(item), "\n");
  return list;
}

}  // namespace

std::string RenderMarkdown(const Document& document) {
  std::string text = absl::StrCat("## ", EscapeMarkdown(document.title), "\n");
  for (const Table& table : document.tables) {
    std::vector<std::string> rule(table.name_columns, "---");
    rule.resize(table.header.size(), "---:");
    absl::StrAppend(&text, "\n### ", EscapeMarkdown(table.CaptionWithBold()), "\n\n",
                    MarkdownRow(table.header, table.header.size()), MarkdownRow(rule, 0));
    for (size_t row = 0; row < table.rows.size(); ++row) {
      text += MarkdownRow(table.Emboldened(row, "**", "**"), table.name_columns);
    }
  }
  text += MarkdownList(document.verdicts, "Verdicts");
  for (const std::string& note : document.notes)
    absl::StrAppend(&text, "\n", EscapeMarkdown(note), "\n");
  return text + MarkdownList(document.warnings, "Warnings");
}

}  // namespace seedbed::report
