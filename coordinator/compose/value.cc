#include "coordinator/compose/value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "coordinator/compose/python_text.h"

namespace seedbed::compose {
namespace {

// The same text for numbers that are equal, whatever their kinds.
std::string CanonicalNumber(const Value& number) {
  if (number.is_bool()) return number.as_bool() ? "1" : "0";
  if (number.is_float()) {
    const double real = number.as_double();
    if (real == 0) return "0";
    if (real == std::floor(real)) return absl::StrFormat("%.0f", real);
  }
  return number.Str();
}

// What a key is indexed by. No UTF-8 text starts with the byte put before numbers.
std::string IndexName(const Value& key) {
  return key.is_string() ? key.as_string() : "\xff" + CanonicalNumber(key);
}

}  // namespace

Origin Origin::Named(std::string source, int line) {
  return {std::make_shared<const std::string>(std::move(source)), line};
}

std::string Origin::ToString() const {
  if (source == nullptr) return "";
  return line > 0 ? absl::StrCat(*source, ":", line) : *source;
}

// A map's entries in order, with an index once scanning them would be slow.
class Value::Table {
 public:
  std::vector<Entry>& entries() { return entries_; }

  std::optional<size_t> Position(absl::string_view name) const {
    if (entries_.size() > kScanned) {
      const auto found = index_.find(name);
      if (found == index_.end()) return std::nullopt;
      return found->second;
    }
    for (size_t i = 0; i < entries_.size(); ++i) {
      const Value& key = entries_[i].key;
      if (key.is_string() ? key.as_string() == name : IndexName(key) == name) return i;
    }
    return std::nullopt;
  }

  Value& Append(Value key, Value value) {
    entries_.push_back({std::move(key), std::move(value)});
    IndexNewEntries();
    return entries_.back().value;
  }

  void Remove(size_t position) {
    entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(position));
    index_.clear();
    IndexNewEntries();
  }

 private:
  static constexpr size_t kScanned = 12;

  void IndexNewEntries() {
    if (entries_.size() <= kScanned) return;
    for (size_t i = index_.size(); i < entries_.size(); ++i) {
      index_.emplace(IndexName(entries_[i].key), i);
    }
  }

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, size_t> index_;
};

Value::Value() = default;
Value::Value(Data data) : data_(std::move(data)) {}
Value::~Value() = default;

Value::Value(const Value& other)
    : data_(std::visit(
          []<typename T>(const T& held) -> Data {
            if constexpr (std::is_same_v<T, std::unique_ptr<Table>>) {
              return std::make_unique<Table>(*held);
            } else {
              return held;
            }
          },
          other.data_)),
      tuple_(other.tuple_),
      yaml_kind_(other.yaml_kind_),
      origin_(other.origin_) {}

Value::Value(Value&& other) noexcept = default;

Value& Value::operator=(Value other) noexcept {
  data_ = std::move(other.data_);
  tuple_ = other.tuple_;
  yaml_kind_ = other.yaml_kind_;
  origin_ = std::move(other.origin_);
  return *this;
}

Value Value::Bool(bool value) { return Value(Data(value)); }
Value Value::Int(int64_t value) { return Value(Data(value)); }
Value Value::Float(double value) { return Value(Data(value)); }
Value Value::String(absl::string_view value) { return Value(Data(std::string(value))); }
Value Value::List(std::vector<Value> items) { return Value(Data(std::move(items))); }
Value Value::Map() { return Value(Data(std::make_unique<Table>())); }

Value Value::BigInt(std::string decimal) {
  int64_t small = 0;
  const char* digits = decimal.data();
  if (std::from_chars(digits, digits + decimal.size(), small).ec == std::errc()) {
    return Int(small);
  }
  return Value(Data(Digits{std::move(decimal)}));
}

Value Value::Tuple(std::vector<Value> items) {
  Value tuple = List(std::move(items));
  tuple.tuple_ = true;
  return tuple;
}

Value::Kind Value::kind() const {
  // In the order of Data's alternatives.
  static constexpr Kind kKinds[] = {Kind::kNull,  Kind::kBool,   Kind::kInt,  Kind::kInt,
                                    Kind::kFloat, Kind::kString, Kind::kList, Kind::kMap};
  return kKinds[data_.index()];
}

absl::string_view Value::KindName() const {
  static constexpr const char* kNames[] = {"null",     "a bool", "an integer", "a float",
                                           "a string", "a list", "a map"};
  return tuple_ ? "a tuple" : kNames[static_cast<size_t>(kind())];
}

double Value::as_double() const {
  if (is_bool()) return as_bool() ? 1 : 0;
  if (is_int64()) return static_cast<double>(as_int64());
  if (is_int()) return std::strtod(std::get<Digits>(data_).decimal.c_str(), nullptr);
  return std::get<double>(data_);
}

const std::vector<Value::Entry>& Value::entries() const { return table().entries(); }

Value& Value::value_at(size_t entry_index) { return table().entries()[entry_index].value; }

const Value* Value::Find(absl::string_view key) const {
  if (!is_map()) return nullptr;
  const std::optional<size_t> position = table().Position(key);
  return position ? &entries()[*position].value : nullptr;
}

const Value* Value::Find(const Value& key) const {
  return key.is_string() ? Find(key.as_string()) : Find(IndexName(key));
}

Value* Value::Find(absl::string_view key) {
  return const_cast<Value*>(std::as_const(*this).Find(key));
}

Value* Value::Find(const Value& key) { return const_cast<Value*>(std::as_const(*this).Find(key)); }

Value& Value::Set(absl::string_view key, Value value) { return Set(String(key), std::move(value)); }

Value& Value::Set(Value key, Value value) {
  if (Value* present = Find(key)) return *present = std::move(value);
  return table().Append(std::move(key), std::move(value));
}

bool Value::Erase(const Value& key) {
  const std::optional<size_t> position = table().Position(IndexName(key));
  if (position) table().Remove(*position);
  return position.has_value();
}

std::string Value::Str() const { return is_string() ? as_string() : Repr(); }

std::string Value::Repr() const {
  std::string out;
  AppendRepr(out);
  return out;
}

void Value::AppendRepr(std::string& out) const {
  const char* separator = "";
  switch (kind()) {
    case Kind::kNull:
      out += "None";
      break;
    case Kind::kBool:
      out += as_bool() ? "True" : "False";
      break;
    case Kind::kInt:
      out += is_int64() ? absl::StrCat(as_int64()) : std::get<Digits>(data_).decimal;
      break;
    case Kind::kFloat:
      out += FloatRepr(as_double());
      break;
    case Kind::kString:
      out += StringRepr(as_string());
      break;
    case Kind::kList:
      out += tuple_ ? '(' : '[';
      for (const Value& item : items()) {
        out += std::exchange(separator, ", ");
        item.AppendRepr(out);
      }
      if (tuple_ && items().size() == 1) out += ',';
      out += tuple_ ? ')' : ']';
      break;
    case Kind::kMap:
      out += '{';
      for (const Entry& entry : entries()) {
        out += std::exchange(separator, ", ");
        entry.key.AppendRepr(out);
        out += ": ";
        entry.value.AppendRepr(out);
      }
      out += '}';
      break;
  }
}

bool operator==(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) {
    return a.as_double() == b.as_double() &&
           (std::abs(a.as_double()) < 0x1p53 || CanonicalNumber(a) == CanonicalNumber(b));
  }
  if (a.kind() != b.kind()) return false;
  if (a.is_string()) return a.as_string() == b.as_string();
  if (a.is_list()) return a.is_tuple() == b.is_tuple() && a.items() == b.items();
  if (a.is_null()) return true;
  return a.entries().size() == b.entries().size() &&
         std::ranges::all_of(a.entries(), [&b](const Value::Entry& entry) {
           const Value* other = b.Find(entry.key);
           return other != nullptr && *other == entry.value;
         });
}

}  // namespace seedbed::compose
