#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {
namespace {

size_t CharacterCount(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string AlignedTable(const Table& table) {
  std::vector<std::vector<std::string>> rows = table.rows;
  rows.insert(rows.begin(), table.header);
  std::vector<size_t> widths(table.header.size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], CharacterCount(row[i]));
  }
  std::string text = table.caption + "\n";
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CharacterCount(row[i]), ' ');
      absl::StrAppend(&text, "  ", i < table.name_columns ? row[i] + padding : padding + row[i]);
    }
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string RenderText(const Document& document) {
  std::vector<std::string> blocks;
  blocks.reserve(document.tables.size());
  for (const Table& table : document.tables) blocks.push_back(AlignedTable(table));
  for (const std::vector<std::string>* lines : {&document.verdicts, &document.notes}) {
    if (!lines->empty()) blocks.push_back(absl::StrJoin(*lines, "\n") + "\n");
  }
  return absl::StrJoin(blocks, "\n");
}

}  // namespace seedbed::report
