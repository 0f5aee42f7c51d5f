#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed::compose {

// Where a value was written: a file and a line, or an override and line 0.
struct Origin {
  std::shared_ptr<const std::string> source;  // Null if the program made it.
  int line = 0;                               // From 1.

  static Origin Named(std::string source, int line = 0);

  // "conf/model.yaml:12", "override 'lr=3'", or "" if unknown.
  std::string ToString() const;
};

// A config tree with Python's types: ints have no bound, and a map keeps its
// keys, which are any scalars but null, in the order of insertion. Copies are
// deep. An accessor named after a kind may be called only on that kind.
class Value {
 public:
  enum class Kind : uint8_t { kNull, kBool, kInt, kFloat, kString, kList, kMap };
  struct Entry;

  Value();  // Null.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  // `other` may come from a part of this tree.
  Value& operator=(Value other) noexcept;
  ~Value();

  static Value Bool(bool value);
  static Value Int(int64_t value);
  // `decimal` is an optional "-" and digits without leading zeros.
  static Value BigInt(std::string decimal);
  static Value Float(double value);
  static Value String(absl::string_view value);
  static Value List(std::vector<Value> items = {});
  // A list that prints and compares as a tuple; only `${eval:}` makes one.
  static Value Tuple(std::vector<Value> items);
  static Value Map();

  Kind kind() const;
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_bool() const { return kind() == Kind::kBool; }
  bool is_int() const { return kind() == Kind::kInt; }
  bool is_float() const { return kind() == Kind::kFloat; }
  bool is_string() const { return kind() == Kind::kString; }
  bool is_list() const { return kind() == Kind::kList; }
  bool is_map() const { return kind() == Kind::kMap; }
  bool is_container() const { return is_list() || is_map(); }
  bool is_tuple() const { return tuple_; }
  // Whether this is an int, a float or a bool, as in Python.
  bool is_number() const { return is_int() || is_float() || is_bool(); }
  // Whether this is an int that fits in 64 bits.
  bool is_int64() const { return std::holds_alternative<int64_t>(data_); }
  // "null", "a number", "a list" and so on, for messages.
  absl::string_view KindName() const;

  bool as_bool() const { return std::get<bool>(data_); }
  int64_t as_int64() const { return std::get<int64_t>(data_); }
  double as_double() const;  // Of any number.
  const std::string& as_string() const { return std::get<std::string>(data_); }

  const std::vector<Value>& items() const { return std::get<Items>(data_); }
  std::vector<Value>& items() { return std::get<Items>(data_); }

  const std::vector<Entry>& entries() const;
  Value& value_at(size_t entry_index);
  // The value under a key, in constant time; null if there is none or this is
  // not a map. Valid until this map gains or loses a key.
  const Value* Find(absl::string_view key) const;
  const Value* Find(const Value& key) const;
  Value* Find(absl::string_view key);
  Value* Find(const Value& key);
  // Adds a key at the end, or replaces its value in place. Returns the value.
  Value& Set(absl::string_view key, Value value);
  Value& Set(Value key, Value value);
  // Returns whether the key was there.
  bool Erase(const Value& key);

  // What Python's str() and repr() give: `None`, `True`, `1e-05`, `[1, 'a']`.
  std::string Str() const;
  std::string Repr() const;

  // For a string that was read with Scalars::kAsWritten, the kind that YAML gives its text.
  Kind yaml_kind() const { return yaml_kind_; }
  void set_yaml_kind(Kind kind) { yaml_kind_ = kind; }

  const Origin& origin() const { return origin_; }
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  Value WithOrigin(Origin origin) && {
    set_origin(std::move(origin));
    return std::move(*this);
  }

  // Python's ==: 1 equals 1.0 and True, and the order of keys does not count.
  friend bool operator==(const Value& a, const Value& b);

 private:
  struct Digits {
    std::string decimal;
  };
  class Table;
  using Items = std::vector<Value>;
  using Data = std::variant<std::monostate, bool, int64_t, Digits, double, std::string, Items,
                            std::unique_ptr<Table>>;

  explicit Value(Data data);
  void AppendRepr(std::string& out) const;
  Table& table() const { return *std::get<std::unique_ptr<Table>>(data_); }

  Data data_;
  bool tuple_ = false;
  Kind yaml_kind_ = Kind::kString;
  Origin origin_;
};

struct Value::Entry {
  Value key;  // `key.Str()` is its name, whatever its kind.
  Value value;
};

}  // namespace seedbed::compose
