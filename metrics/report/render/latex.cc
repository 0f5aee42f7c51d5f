#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/table.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {
namespace {

// A bracket or star that starts a row would be taken for an argument of the `\\` before it.
std::string EscapeLatex(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\textbackslash{}"},
                                    {"{", "\\{"},
                                    {"}", "\\}"},
                                    {"$", "\\$"},
                                    {"&", "\\&"},
                                    {"#", "\\#"},
                                    {"%", "\\%"},
                                    {"_", "\\_"},
                                    {"^", "\\textasciicircum{}"},
                                    {"~", "\\textasciitilde{}"},
                                    {"<", "\\textless{}"},
                                    {">", "\\textgreater{}"},
                                    {"|", "\\textbar{}"},
                                    {"[", "{[}"},
                                    {"]", "{]}"},
                                    {"*", "{*}"},
                                    {"--", "-{}-"},
                                    {"±", "$\\pm$"}});
}

// Escaped too, so that it can be uncommented.
std::string LatexComment(const std::string& text) {
  return absl::StrCat("% ", EscapeLatex(text), "\n");
}

std::string LatexRow(const std::vector<std::string>& cells, size_t text_columns) {
  std::string row;
  for (size_t i = 0; i < cells.size(); ++i) {
    absl::StrAppend(&row, i == 0 ? "    " : " & ",
                    i < text_columns
                        ? EscapeLatex(cells[i])
                        : absl::StrReplaceAll(cells[i], {{"-", "$-$"}, {"±", "$\\pm$"}}));
  }
  return row + " \\\\\n";
}

// The largest type in which the table fits the text of an article.
const char* LatexSize(const Table& table) {
  size_t width = 0;
  for (size_t column = 0; column < table.header.size(); ++column) {
    size_t widest = DisplayWidth(table.header[column]);
    for (const std::vector<std::string>& row : table.rows)
      widest = std::max(widest, DisplayWidth(row[column]));
    width += widest + 2;
  }
  if (width <= 70) return "";
  if (width <= 88) return "  \\footnotesize\\setlength{\\tabcolsep}{4pt}\n";
  if (width <= 100) return "  \\scriptsize\\setlength{\\tabcolsep}{3pt}\n";
  return "  \\tiny\\setlength{\\tabcolsep}{2pt}\n";
}

// A float cannot break across pages, so a long table comes in equal parts.
std::string LatexTable(const Table& table) {
  constexpr size_t kRowsOnPage = 40;
  const size_t parts = (table.rows.size() + kRowsOnPage - 1) / kRowsOnPage;
  std::string alignment(table.name_columns, 'l');
  alignment.resize(table.header.size(), 'r');
  const std::vector<std::vector<size_t>> padding = table.Padding();
  std::string text;
  for (size_t part = 0, row = 0; part < parts; ++part) {
    absl::StrAppend(&text, "\\begin{table}\n  \\centering\n", LatexSize(table), "  \\caption{",
                    EscapeLatex(table.CaptionWithBold()),
                    parts > 1 ? absl::StrCat(" (part ", part + 1, " of ", parts, ")") : "",
                    ".}\n  \\smallskip\n  \\begin{tabular}{", alignment, "}\n    \\toprule\n",
                    LatexRow(table.header, table.header.size()), "    \\midrule\n");
    for (; row < (part + 1) * table.rows.size() / parts; ++row) {
      std::vector<std::string> cells = table.Emboldened(row, "\\textbf{", "}");
      for (size_t column = 0; column < cells.size(); ++column) {
        const std::string room(padding[row][column], '0');
        if (!room.empty()) absl::StrAppend(&cells[column], "\\phantom{", room, "}");
      }
      text += LatexRow(cells, table.name_columns);
    }
    text += "    \\bottomrule\n  \\end{tabular}\n\\end{table}\n";
  }
  return text;
}

}  // namespace

std::string RenderLatex(const Document& document) {
  std::string text = LatexComment(document.title) + "% Needs \\usepackage{booktabs}.\n";
  for (const Table& table : document.tables) text += LatexTable(table);
  for (const std::string& verdict : document.verdicts) text += LatexComment(verdict);
  for (const std::string& note : document.notes) text += LatexComment(note);
  for (const std::string& warning : document.warnings) text += LatexComment("Warning: " + warning);
  return text;
}

}  // namespace seedbed::report
