#pragma once

#include <string>

#include "metrics/report/render/document.h"
#include "metrics/report/report.h"

// The report's formats. In each, names from users' files stay plain text.
namespace seedbed::report {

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

}  // namespace seedbed::report
