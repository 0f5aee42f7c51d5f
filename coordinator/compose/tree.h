#pragma once

// Paths in and edits to plain trees, in which `${...}` and `???` are text like any other.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// A value and its place in a tree.
struct TreeNode {
  const Value* value = nullptr;
  const TreeNode* parent = nullptr;
  std::string key;
  // Whether it is a resolver's plain result, which is final: a `${` in it is
  // text, and no path leads into it.
  bool computed = false;

  std::string Path() const;
  bool HasChildren() const { return value->is_container() && !computed; }
};

// Splits `a.b[0].c` into a, b, 0 and c. There is always at least one part.
std::vector<std::string> SplitKeyPath(absl::string_view path);

// `parent.key`, or `key` alone at the root.
std::string JoinKeyPath(absl::string_view parent, absl::string_view key);

// Merges maps key by key; anything else in `overlay` replaces what is in
// `base`.
void DeepMerge(Value& base, Value overlay);

// A map's value under `key`, or a list's item of that number; else null.
const Value* FindChild(const Value& parent, absl::string_view key);
Value* FindChild(Value& parent, absl::string_view key);

// The value at a path such as `a.b.0.c` or `a.b[0].c`, or null.
const Value* FindPath(const Value& root, absl::string_view path);

// Stores `value` at `path`, making maps where a key is absent or null. Fails,
// changing nothing, if the path leads through a scalar or off a list's end.
absl::Status SetPath(Value& root, absl::string_view path, Value value);

}  // namespace seedbed::compose
