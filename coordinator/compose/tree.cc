#include "coordinator/compose/tree.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/limits.h"

namespace seedbed::compose {

std::string TreeNode::Path() const {
  return parent == nullptr ? key : JoinKeyPath(parent->Path(), key);
}

std::vector<std::string> SplitKeyPath(absl::string_view path) {
  std::vector<std::string> parts;
  const auto take_name = [&] {
    const size_t end = std::min(path.find_first_of(".["), path.size());
    parts.emplace_back(path.substr(0, end));
    path.remove_prefix(end);
  };
  if (path.empty() || path[0] != '[') take_name();
  while (!path.empty()) {
    const char mark = path[0];
    path.remove_prefix(1);
    if (mark == '.') {
      take_name();
    } else if (mark == '[') {
      const size_t close = path.find(']');
      if (close == absl::string_view::npos) break;
      parts.emplace_back(path.substr(0, close));
      path.remove_prefix(close + 1);
    }
  }
  if (parts.empty()) parts.emplace_back();
  return parts;
}

std::string JoinKeyPath(absl::string_view parent, absl::string_view key) {
  return absl::StrCat(parent, parent.empty() ? "" : ".", key);
}

void DeepMerge(Value& base, Value overlay) {
  if (!base.is_map() || !overlay.is_map()) {
    base = std::move(overlay);
    return;
  }
  for (size_t i = 0; i < overlay.entries().size(); ++i) {
    const Value& key = overlay.entries()[i].key;
    if (Value* present = base.Find(key)) {
      DeepMerge(*present, std::move(overlay.value_at(i)));
    } else {
      base.Set(key, std::move(overlay.value_at(i)));
    }
  }
}

const Value* FindChild(const Value& parent, absl::string_view key) {
  if (!parent.is_list()) return parent.Find(key);
  const Value index = ParseInt(key).value_or(Value());
  const bool in_range =
      index.is_int64() && index.as_int64() >= 0 && index.as_int64() < std::ssize(parent.items());
  return in_range ? &parent.items()[index.as_int64()] : nullptr;
}

Value* FindChild(Value& parent, absl::string_view key) {
  return const_cast<Value*>(FindChild(std::as_const(parent), key));
}

const Value* FindPath(const Value& root, absl::string_view path) {
  const Value* at = &root;
  for (const std::string& key : SplitKeyPath(path)) {
    at = FindChild(*at, key);
    if (at == nullptr) break;
  }
  return at;
}

absl::Status SetPath(Value& root, absl::string_view path, Value value) {
  const std::vector<std::string> keys = SplitKeyPath(path);
  RETURN_IF_ERROR(CheckNesting(static_cast<int>(keys.size())));
  Value* at = &root;
  std::string walked;
  for (const std::string& key : keys) {
    if (at->is_null()) *at = Value::Map();
    Value* child = FindChild(*at, key);
    if (child == nullptr && !at->is_map()) {
      return Invalid("cannot set '", path, "': '", walked, "' is ", at->KindName(),
                     at->is_list() ? absl::StrCat(" with no item ", key) : ", not a map");
    }
    at = child != nullptr ? child : &at->Set(key, Value());
    walked = JoinKeyPath(walked, key);
  }
  *at = std::move(value);
  return absl::OkStatus();
}

}  // namespace seedbed::compose
