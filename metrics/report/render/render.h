#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "metrics/report/report.h"

// The report's formats. In each, names from users' files stay plain text.
namespace seedbed::report {

struct Table {
  // For a format that has bold type.
  std::string CaptionWithBold() const {
    return bold.empty() ? caption : caption + "; " + bold_means + " in bold";
  }
  // The cells of `rows[row]`, with the numbers in bold between `open` and `close`.
  std::vector<std::string> Emboldened(size_t row, const std::string& open,
                                      const std::string& close) const;
  // For each cell, the digits' worth of room to leave after it, so that a column's ± signs line up.
  std::vector<std::vector<size_t>> Padding() const;

  std::string caption;
  std::vector<std::string> header;
  size_t name_columns = 1;  // The columns after these hold numbers.
  std::vector<std::vector<std::string>> rows;
  // Rows and columns to set in bold, and what they are: "the best". Each format says how it shows
  // them.
  std::set<std::pair<size_t, size_t>> bold;
  std::string bold_means;
  bool aligns_spreads = false;
};

// A report as words and rounded numbers, ready for any of the formats that
// people read. All text is Printable(), but not yet escaped for a format.
struct Document {
  std::string title;
  std::vector<std::string> keys;  // Those shown.
  std::vector<Table> tables;      // None is empty.
  std::vector<std::string> verdicts;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// The statistics and comparisons.
Document StatisticsDocument(const metrics::Report& report);

// The same for the main keys alone, with verdicts in place of the comparisons.
Document BriefDocument(const metrics::Report& report);

Document TimingDocument(const metrics::Report& report);
Document SourcesDocument(const metrics::Report& report);

// Aligned columns for a terminal. The warnings are left to the caller.
std::string RenderText(const Document& document);

std::string RenderMarkdown(const Document& document);

// Tables for the booktabs package, with the sentences as comments.
std::string RenderLatex(const Document& document);

// One page that needs no other file. It plots the curves that `report` has.
std::string RenderHtml(const Document& document, const metrics::Report& report);

// Unrounded. One row for each key and variant, or component and variant.
std::string RenderStatisticsCsv(const metrics::Report& report);
std::string RenderTimingCsv(const metrics::Report& report);
std::string RenderSourcesCsv(const metrics::Report& report);

// `text` as one cell, which a spreadsheet does not run as a formula.
std::string CsvText(const std::string& text);

// What the seeds of the ended run in `run_dir` show, in a few lines that are
// safe for a terminal: the main metrics, the verdicts and the warnings. Empty,
// and quick, when there are no metrics.
std::string BriefReport(const std::string& run_dir);

}  // namespace seedbed::report
