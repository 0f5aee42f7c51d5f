#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "metrics/report/report.h"

// A report as words and rounded numbers, ready for any of the formats that
// people read. All text is Printable(), but not yet escaped for a format.
namespace seedbed::report {

struct Table {
  std::string caption;
  std::vector<std::string> header;
  size_t name_columns = 1;  // The columns after these hold numbers.
  std::vector<std::vector<std::string>> rows;
};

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

}  // namespace seedbed::report
