#include "coordinator/compose/limits.h"

#include <algorithm>

namespace seedbed::compose {

TreeSize Measure(const Value& value) {
  TreeSize size{.values = 1, .depth = value.is_container() ? 1 : 0};
  const auto add = [&size](const Value& part) {
    const TreeSize inner = Measure(part);
    size.values += inner.values;
    size.text_bytes += inner.text_bytes;
    size.depth = std::max(size.depth, inner.depth + 1);
  };
  if (value.is_string()) {
    size.text_bytes = value.as_string().size();
  } else if (value.is_int() && !value.is_int64()) {
    // Arithmetic on big ints takes quadratic time, so they weigh more than text.
    const size_t digits = value.Str().size();
    size.text_bytes = digits + digits * digits / 256;
  } else if (value.is_list()) {
    for (const Value& item : value.items()) add(item);
  } else if (value.is_map()) {
    for (const Value::Entry& entry : value.entries()) {
      add(entry.key);
      add(entry.value);
    }
  }
  return size;
}

absl::Status Budget::Spend(size_t values, size_t text_bytes) {
  if (values > values_left_) {
    return BeyondLimit("the config expands to more than ", kMaxValues, " keys and values");
  }
  if (text_bytes > text_bytes_left_) {
    return BeyondLimit("the config expands to more than ", kMaxTextBytes >> 20, " MiB of text");
  }
  values_left_ -= values;
  text_bytes_left_ -= text_bytes;
  return absl::OkStatus();
}

absl::Status Budget::SpendOn(const Value& value) {
  const TreeSize size = Measure(value);
  return Spend(size.values, size.text_bytes);
}

absl::Status CheckNesting(int depth, int limit) {
  if (depth <= limit) return absl::OkStatus();
  return BeyondLimit("nested more than ", limit, " levels deep");
}

absl::Status CheckExpressionSize(size_t bytes) {
  if (bytes <= kMaxExpressionBytes) return absl::OkStatus();
  return BeyondLimit("the expression is longer than ", kMaxExpressionBytes >> 10, " KiB");
}

}  // namespace seedbed::compose
