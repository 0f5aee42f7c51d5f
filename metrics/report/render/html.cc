#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "metrics/report/render/render.h"
#include "web/files.h"

namespace seedbed::report {
namespace {

constexpr size_t kMostCharts = 12;
constexpr size_t kMostProblemsDrawn = 40;
constexpr size_t kMostWarningsUnfolded = 4;
constexpr size_t kMostVerdictsUnfolded = 15;
// They become one, so each comes after those that it imports, and no two may define the same name.
constexpr const char* kModules[] = {"dom.js",   "address.js", "controls.js", "numbers.js",
                                    "lines.js", "charts.js",  "panels.js",   "variants.js",
                                    "sweep.js", "report.js"};

constexpr absl::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
)";

// `content` as text in an element; `tag` may have attributes.
std::string Element(absl::string_view tag, const std::string& content) {
  return absl::StrCat(
      "<", tag, ">",
      absl::StrReplaceAll(content,
                          {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}),
      "</", tag.substr(0, tag.find(' ')), ">");
}

// The header, if there is no `row`.
std::string HtmlRow(const Table& table, std::optional<size_t> row) {
  const std::vector<std::string>& cells = row ? table.rows[*row] : table.header;
  std::string html = "<tr>";
  for (size_t i = 0; i < cells.size(); ++i) {
    if (row && table.bold.contains({*row, i})) {
      absl::StrAppend(&html, R"(<td class="number">)", Element("strong", cells[i]), "</td>");
    } else {
      html += Element(
          absl::StrCat(row ? "td" : "th", i < table.name_columns ? "" : R"( class="number")"),
          cells[i]);
    }
  }
  return html + "</tr>\n";
}

std::string HtmlTable(const Table& table) {
  std::string html = absl::StrCat("<section>", Element("h2", table.CaptionWithBold()),
                                  R"(<div class="scrolls"><table><thead>)",
                                  HtmlRow(table, std::nullopt), "</thead><tbody>\n");
  for (size_t row = 0; row < table.rows.size(); ++row) html += HtmlRow(table, row);
  return html + "</tbody></table></div></section>\n";
}

std::string HtmlList(absl::string_view id, const std::string& heading,
                     const std::vector<std::string>& items, size_t most_unfolded) {
  if (items.empty()) return "";
  std::string list = "<ul>\n";
  for (const std::string& item : items) absl::StrAppend(&list, Element("li", item), "\n");
  list += "</ul>";
  const std::string summary = Element("summary", absl::StrCat(heading, " (", items.size(), ")"));
  return absl::StrCat(R"(<section id=")", id, R"(">)",
                      items.size() > most_unfolded
                          ? absl::StrCat("<details>", summary, list, "</details>")
                          : Element("h2", heading) + list,
                      "</section>\n");
}

// The report's JSON for the plotted keys, with no `<` that could end its script element.
std::string ChartData(const Document& document, metrics::Report report) {
  std::vector<std::string> keys = document.keys;
  if (!report.keys_were_named) keys.resize(std::min(keys.size(), kMostCharts));
  std::vector<std::string> problems = report.Problems();
  const size_t undrawn = problems.size() - std::min(problems.size(), kMostProblemsDrawn);
  problems.resize(problems.size() - undrawn);
  if (!problems.empty()) {
    if (!report.keys_were_named) keys.resize(1);
    std::erase_if(report.variants, [&](const metrics::VariantSummary& variant) {
      return std::ranges::count(problems, variant.problem) == 0;
    });
  }
  Json data =
      metrics::ReportJson(metrics::Narrowed(std::move(report), keys), metrics::Audience::kPage);
  data.Set("keys", Json::Array(keys.begin(), keys.end()));
  data.Set("undrawn_problems", undrawn);
  return absl::StrReplaceAll(data.Dump(), {{"<", "\\u003c"}});
}

// Scripts in one page have no other files to import, or source maps to point to.
std::string Inlined(absl::string_view script) {
  std::string text;
  for (const absl::string_view line : absl::StrSplit(script, '\n')) {
    if (absl::StartsWith(line, "import ") || absl::StartsWith(line, "//# sourceMappingURL"))
      continue;
    absl::StrAppend(&text, line, "\n");
  }
  return text;
}

}  // namespace

std::string RenderHtml(const Document& document, const metrics::Report& report) {
  std::string html =
      absl::StrCat(kPageHead, Element("title", document.title + " · seedbed report"), "\n<style>\n",
                   WebFile("report.css"), "</style>\n</head>\n<body>\n<main>\n");
  absl::StrAppend(&html, Element(R"(p class="kicker")", "seedbed report"),
                  Element("h1", document.title), "\n",
                  HtmlList("warnings", "Warnings", document.warnings, kMostWarningsUnfolded),
                  R"(<div id="sweep"></div>)",
                  HtmlList("verdicts", "Verdicts", document.verdicts, kMostVerdictsUnfolded));
  for (const std::string& note : document.notes) html += Element(R"(p class="note")", note);
  for (const Table& table : document.tables) html += HtmlTable(table);
  html += "</main>\n";
  if (!document.keys.empty()) {
    absl::StrAppend(&html, R"(<script type="application/json" id="data">)",
                    ChartData(document, report), "</script>\n<script>\n",
                    Inlined(WebFile("chart.min.js")), "</script>\n", R"(<script type="module">)");
    for (const char* module : kModules) html += Inlined(WebFile(module));
    html += "</script>\n";
  }
  return html + "</body>\n</html>\n";
}

}  // namespace seedbed::report
