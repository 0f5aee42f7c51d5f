// JSON values, in Python's dialect: NaN, Infinity and -Infinity are numbers.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

struct JsonStyle {
  bool pretty = false;
  // Write NaN and Infinity as Python does, not as null.
  bool allow_nan = false;
};

// A tree that keeps the order of keys and tells 1 from 1.0. Reading a value as another type gives
// that type's empty value, so that a lookup needs one check at its end.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  // NOLINTBEGIN(google-explicit-constructor): literals read as JSON.
  Json() = default;
  Json(bool value) : value_(value) {}
  template <std::integral Integer>
  Json(Integer value) : value_(static_cast<int64_t>(value)) {}
  Json(double value) : value_(value) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(absl::string_view value) : value_(std::string(value)) {}
  Json(const char* value) : value_(std::string(value)) {}
  Json(Array value) : value_(std::move(value)) {}
  Json(Object value) : value_(std::move(value)) {}
  // NOLINTEND(google-explicit-constructor)

  // Numbers are read exactly; an integer beyond 64 bits becomes a double. Nesting is limited to
  // 200 levels. An error gives the line.
  static absl::StatusOr<Json> Parse(absl::string_view text);
  // Always valid UTF-8. Has no final newline.
  std::string Dump(const JsonStyle& style = {}) const;

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_int() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_int() || std::holds_alternative<double>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }

  bool as_bool() const { return Get<bool>(); }
  int64_t as_int() const { return Get<int64_t>(); }
  double as_number() const { return is_int() ? static_cast<double>(as_int()) : Get<double>(); }
  const std::string& as_string() const { return Get<std::string>(); }
  const Array& as_array() const { return Get<Array>(); }
  const Object& as_object() const { return Get<Object>(); }

  // The last member of that name, or nullptr.
  const Json* Find(absl::string_view key) const;
  // Null where there is no such member or element.
  const Json& operator[](absl::string_view key) const;
  const Json& at(size_t position) const;

  // Both first make this an empty object, or array, if it is anything else.
  void Set(absl::string_view key, Json value);
  void Append(Json value);

  bool operator==(const Json& other) const;

 private:
  template <typename T>
  const T& Get() const {
    static const T kEmpty{};
    const T* held = std::get_if<T>(&value_);
    return held != nullptr ? *held : kEmpty;
  }

  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value_;
};

// These two handle an object with one list that is too long to be whole in memory.

// Writes `object`, indented, with the list `key` as its last member. Ends with a newline.
void WriteJsonWithList(const Json& object, absl::string_view key, int count,
                       absl::FunctionRef<Json(int)> element_at, const JsonStyle& element_style,
                       absl::FunctionRef<void(absl::string_view)> write);
// Parses the pieces that `read` gives, up to an empty one. The elements of the list `key` go to
// `take`, and are missing from the result. So are later members, once `take` has returned false.
absl::StatusOr<Json> ParseJsonWithList(absl::FunctionRef<std::string()> read, absl::string_view key,
                                       absl::FunctionRef<bool(const Json&)> take);

// The shortest text that reads back as `value`, as Python's repr gives it: 1.0, 0.0001, 1e-05.
// `value` must be finite.
std::string FormatDouble(double value);

}  // namespace seedbed
