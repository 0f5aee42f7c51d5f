#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {

inline constexpr size_t kMaxJsonKeyBytes = 512;

// Appends the numbers in `value`, which is all or part of one record, named as in JSON Lines. `key`
// is its own name, and empty for the record.
void AppendJsonFields(const Json& value, const std::string& key, RecordSink& sink,
                      std::vector<Field>& fields);

}  // namespace seedbed::metrics
