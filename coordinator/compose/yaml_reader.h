#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

enum class Scalars : uint8_t {
  // As OmegaConf types them: `1e-4` is a float, `no` a bool, `010` is 8, a date is text.
  kTyped,
  // Every key and scalar is a string of its text, except for null.
  kAsWritten,
};

// Reads one YAML document. Aliases and merge keys are expanded; `${...}` is left
// alone. Every key and value has its origin.
//
// A BOM, CRLF, UTF-16 and a trailing `---` read as the clean file does, and an
// empty file is an empty map. Duplicate keys, a second document and whatever
// passes limits.h are errors, which start with "NAME:LINE: ".
absl::StatusOr<Value> ParseYaml(absl::string_view bytes, absl::string_view name,
                                Scalars scalars = Scalars::kTyped);
absl::StatusOr<Value> LoadYamlFile(const std::string& path);

// Part of a document that was read with Scalars::kAsWritten, as kTyped would have read it.
Value WithYamlTypes(const Value& written);

// Reads a map or a list as OmegaConf does. Since the trainer would, it also
// refuses UTF-16, tabs, a trailing `---` and malformed interpolations.
absl::StatusOr<Value> ParseOmegaConf(absl::string_view bytes, absl::string_view name);

}  // namespace seedbed::compose
