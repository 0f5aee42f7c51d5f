// The names that git gives to contents.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

// 40 hexadecimal digits, as from `git hash-object`.
std::string DigestOf(absl::string_view bytes);
absl::StatusOr<std::string> DigestOfFile(const std::string& path);

}  // namespace seedbed
