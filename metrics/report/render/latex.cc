#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/table.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {
namespace {

// What names of methods and settings often have, and pdflatex knows only as mathematics.
std::string WithMathSymbols(const std::string& text) {
  // clang-format off
  static constexpr auto kSymbols = std::to_array<std::pair<const char*, const char*>>({
      {"α", "alpha"}, {"β", "beta"}, {"γ", "gamma"}, {"δ", "delta"}, {"ε", "varepsilon"},
      {"ϵ", "epsilon"}, {"ζ", "zeta"}, {"η", "eta"}, {"θ", "theta"}, {"ι", "iota"}, {"κ", "kappa"},
      {"λ", "lambda"}, {"μ", "mu"}, {"ν", "nu"}, {"ξ", "xi"}, {"π", "pi"}, {"ρ", "rho"},
      {"σ", "sigma"}, {"τ", "tau"}, {"υ", "upsilon"}, {"φ", "varphi"}, {"ϕ", "phi"}, {"χ", "chi"},
      {"ψ", "psi"}, {"ω", "omega"}, {"Γ", "Gamma"}, {"Δ", "Delta"}, {"Θ", "Theta"},
      {"Λ", "Lambda"}, {"Ξ", "Xi"}, {"Π", "Pi"}, {"Σ", "Sigma"}, {"Φ", "Phi"}, {"Ψ", "Psi"},
      {"Ω", "Omega"}, {"±", "pm"}, {"×", "times"}, {"≤", "leq"}, {"≥", "geq"}, {"≈", "approx"},
      {"≠", "neq"}, {"∞", "infty"}, {"ℓ", "ell"}, {"∇", "nabla"}});
  // clang-format on
  std::vector<std::pair<absl::string_view, std::string>> commands = {{"−", "$-$"}};
  for (const auto& [symbol, name] : kSymbols) {
    if (absl::StrContains(text, symbol))
      commands.emplace_back(symbol, absl::StrCat("$\\", name, "$"));
  }
  return absl::StrReplaceAll(text, commands);
}

// A bracket or star that starts a row would be taken for an argument of the `\\` before it.
std::string EscapeLatex(const std::string& text) {
  return WithMathSymbols(absl::StrReplaceAll(text, {{"\\", "\\textbackslash{}"},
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
                                                    {"--", "-{}-"}}));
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

// About how many digits of Computer Modern take as much room.
double WidthInDigits(const std::string& cell) {
  auto width = static_cast<double>(DisplayWidth(cell));
  for (const char c : cell) {
    if (absl::StrContains(" .,:()[]iljft", c)) width -= 0.37;
    if (absl::ascii_isupper(c) || absl::StrContains("mw+=%", c)) width += 0.55;
  }
  return width + (absl::StrContains(cell, "±") ? 0.55 : 0);
}

// The largest type in which the table fits the text of an article.
const char* LatexSize(const Table& table) {
  constexpr double kTextPoints = 345;
  constexpr double kBoldStretch = 1.15;
  struct Size {
    double digit_points;
    double padding_points;
    const char* commands;
  };
  static constexpr auto kSizes =
      std::to_array<Size>({{5, 6, ""},
                           {4.63, 4, "  \\small\\setlength{\\tabcolsep}{4pt}\n"},
                           {4.25, 3, "  \\footnotesize\\setlength{\\tabcolsep}{3pt}\n"},
                           {3.99, 2, "  \\scriptsize\\setlength{\\tabcolsep}{2pt}\n"},
                           {3.4, 2, "  \\tiny\\setlength{\\tabcolsep}{2pt}\n"}});
  const std::vector<std::vector<size_t>> padding = table.Padding();
  double digits = 0;
  for (size_t column = 0; column < table.header.size(); ++column) {
    double widest = WidthInDigits(table.header[column]);
    for (size_t row = 0; row < table.rows.size(); ++row) {
      const double stretch = table.bold.contains({row, column}) ? kBoldStretch : 1;
      widest = std::max(widest, (stretch * WidthInDigits(table.rows[row][column])) +
                                    static_cast<double>(padding[row][column]));
    }
    digits += widest;
  }
  const auto margins = static_cast<double>(2 * table.header.size());
  for (const Size& size : kSizes) {
    if ((digits * size.digit_points) + (margins * size.padding_points) <= kTextPoints)
      return size.commands;
  }
  return kSizes.back().commands;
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
