#pragma once

// Hydra's command-line override grammar.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// What follows the `=`, once its functions have been applied.
struct Element {
  enum class Kind : uint8_t {
    kScalar,  // `scalar`, which was written between `quote`s if that is not 0.
    kList,
    kDict,  // `items` under `keys`.
    // The sweeps:
    kChoice,    // Among `items`.
    kRange,     // `items` are the start, the stop and the step.
    kInterval,  // `items` are its ends.
    kGlob,      // `items` are two lists of patterns: to include, and to exclude.
  };
  Kind kind = Kind::kScalar;
  char quote = 0;
  Value scalar;
  std::vector<Element> items;
  std::vector<Value> keys;

  bool is_sweep() const { return kind >= Kind::kChoice; }
  // Fails if there is a sweep in it. Every part is given `origin`.
  absl::StatusOr<Value> ToValue(const Origin& origin = {}) const;
};

struct Override {
  enum class Action : uint8_t { kChange, kAdd, kForceAdd, kDelete };

  Action action = Action::kChange;
  std::string key;  // A config key, or a config group.
  std::optional<std::string> package;
  Element value;     // Null for `~key`.
  std::string text;  // As typed.
  Origin origin;

  std::string KeyAndPackage() const { return package ? key + "@" + *package : key; }
  // All that precedes the `=`.
  std::string Target() const { return text.substr(0, text.find('=')); }
  bool ConfiguresHydra() const { return key.starts_with("hydra.") || key.starts_with("hydra/"); }
};

struct FunctionCall {
  std::string name;
  std::vector<Element> positional;
  std::map<std::string, Element> named;
};

// The functions of Hydra's override grammar: the casts int, float, str and bool;
// the sweeps choice, range, interval and glob; and sort, shuffle and tag.
absl::StatusOr<Element> ApplyOverrideFunction(FunctionCall call);

absl::StatusOr<Override> ParseOverride(absl::string_view text);
absl::StatusOr<std::vector<Override>> ParseOverrides(const std::vector<std::string>& texts);

}  // namespace seedbed::compose
