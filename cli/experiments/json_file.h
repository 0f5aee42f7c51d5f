#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/json.h"

namespace seedbed {

// A file of at most 64 MiB that holds a JSON object. Errors name it; a missing one is kNotFound.
absl::StatusOr<Json> ReadJsonObject(const std::string& path);

}  // namespace seedbed
