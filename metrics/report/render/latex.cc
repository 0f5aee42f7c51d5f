#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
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

}  // namespace

std::string RenderLatex(const Document& document) {
  std::string text = LatexComment(document.title) + "% Needs \\usepackage{booktabs}.\n";
  for (const Table& table : document.tables) {
    std::string alignment(table.name_columns, 'l');
    alignment.resize(table.header.size(), 'r');
    absl::StrAppend(&text, "\\begin{table}\n  \\centering\n  \\caption{",
                    EscapeLatex(table.caption), ".}\n  \\begin{tabular}{", alignment,
                    "}\n    \\toprule\n", LatexRow(table.header, table.header.size()),
                    "    \\midrule\n");
    for (const std::vector<std::string>& row : table.rows)
      text += LatexRow(row, table.name_columns);
    text += "    \\bottomrule\n  \\end{tabular}\n\\end{table}\n";
  }
  for (const std::string& verdict : document.verdicts) text += LatexComment(verdict);
  for (const std::string& note : document.notes) text += LatexComment(note);
  for (const std::string& warning : document.warnings) text += LatexComment("Warning: " + warning);
  return text;
}

}  // namespace seedbed::report
