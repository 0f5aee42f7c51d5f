#include "coordinator/compose/tree.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/compose/key_path.h"
#include "coordinator/compose/limits.h"

namespace seedbed::compose {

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
  const std::optional<size_t> index = ListIndex(key, parent.items().size());
  return index ? &parent.items()[*index] : nullptr;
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
