#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {

// A whole curve, or its steps, as a list or an array holds it.
struct Column {
  std::string name;
  std::string alias;  // As for RecordSink::InternWithAlias, or empty.
  std::vector<std::optional<double>> values;
};

// Gives each column its steps: those of `NAME_T`, `NAME_steps` or the like; else of the finest
// counter among the columns of its length; else its positions.
void AddColumns(std::span<const Column> columns, RecordSink& sink);

}  // namespace seedbed::metrics
