#pragma once

// The syntax of OmegaConf's `${...}`. resolver.h gives it its meaning.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/tree.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

struct Term {
  enum class Kind : uint8_t {
    kLiteral,    // `literal`.
    kText,       // The parts' str(), joined.
    kName,       // The same, but each part must be a string.
    kReference,  // `${a.b}`: one part, a kName.
    kCall,       // `${f:x,y}`: a kName, then the arguments.
    kList,
    kMap,  // Literal keys and values by turns.
  };
  Kind kind = Kind::kLiteral;
  Value literal;
  std::vector<Term> parts;
};

bool IsInterpolation(const Value& value);
// Whether it is `???`, a value that somebody has yet to supply.
bool IsMissing(const Value& value);

// Parses a config's string, which is text with interpolations in it.
absl::StatusOr<Term> ParseInterpolation(absl::string_view text);
// Parses one resolver argument, such as `[1, ${a}]`.
absl::StatusOr<Term> ParseArgument(absl::string_view text);

// Fails, naming the key, if any string at or under `node` is a malformed interpolation.
absl::Status CheckInterpolations(const TreeNode& node);

}  // namespace seedbed::compose
