#include "common/base/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/numbers.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

constexpr size_t kMaxJsonDepth = 200;

// RapidJSON's own conversion of numbers is inexact, and can crash, so it hands over their text.
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  bool Null() { return Add(Json()); }
  bool Bool(bool value) { return Add(value); }
  bool RawNumber(const char* text, size_t size, bool /*copy*/) {
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(text, text + size, integer);
    if (error == std::errc() && end == text + size) return Add(integer);
    double number = 0;
    return absl::SimpleAtod({text, size}, &number) && Add(number);
  }
  bool String(const char* text, size_t size, bool /*copy*/) { return Add(std::string(text, size)); }
  bool StartObject() { return ++depth_ <= kMaxJsonDepth; }
  bool StartArray() { return StartObject(); }
  bool EndObject(size_t count) {
    Json::Object members;
    members.reserve(count);
    for (size_t at = stack_.size() - 2 * count; at < stack_.size(); at += 2) {
      members.emplace_back(stack_[at].as_string(), std::move(stack_[at + 1]));
    }
    return Close(2 * count, std::move(members));
  }
  bool EndArray(size_t count) {
    const auto end = std::make_move_iterator(stack_.end());
    return Close(count, Json::Array(end - static_cast<ptrdiff_t>(count), end));
  }

  bool too_deep() const { return depth_ > kMaxJsonDepth; }
  Json Take() { return std::move(stack_.back()); }

 private:
  bool Add(Json value) {
    stack_.push_back(std::move(value));
    return true;
  }
  bool Close(size_t consumed, Json value) {
    --depth_;
    stack_.resize(stack_.size() - consumed);
    return Add(std::move(value));
  }

  std::vector<Json> stack_;
  size_t depth_ = 0;
};

std::string NumberText(double number, bool allow_nan) {
  if (std::isfinite(number)) return FormatDouble(number);
  if (!allow_nan) return "null";
  if (std::isnan(number)) return "NaN";
  return number > 0 ? "Infinity" : "-Infinity";
}

template <typename Writer>
void WriteJson(const Json& value, bool allow_nan, Writer& writer) {
  const auto write_string = [&](const std::string& bytes) {
    const std::string text = ValidUtf8(bytes);
    writer.String(text.data(), text.size());
  };
  if (value.is_null()) {
    writer.Null();
  } else if (value.is_bool()) {
    writer.Bool(value.as_bool());
  } else if (value.is_int()) {
    writer.Int64(value.as_int());
  } else if (value.is_number()) {
    const std::string text = NumberText(value.as_number(), allow_nan);
    writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  } else if (value.is_string()) {
    write_string(value.as_string());
  } else if (value.is_array()) {
    writer.StartArray();
    for (const Json& element : value.as_array()) WriteJson(element, allow_nan, writer);
    writer.EndArray();
  } else {
    writer.StartObject();
    for (const auto& [key, member] : value.as_object()) {
      write_string(key);
      WriteJson(member, allow_nan, writer);
    }
    writer.EndObject();
  }
}

const Json kJsonNull;

}  // namespace

absl::StatusOr<Json> Json::Parse(absl::string_view text) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseIterativeFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeBuilder builder;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (builder.too_deep()) return Invalid("JSON is nested deeper than ", kMaxJsonDepth, " levels");
  if (result.IsError()) {
    const absl::string_view before = text.substr(0, result.Offset());
    return Invalid("not JSON at line ", std::count(before.begin(), before.end(), '\n') + 1, ": ",
                   rapidjson::GetParseError_En(result.Code()));
  }
  return builder.Take();
}

std::string Json::Dump(const JsonStyle& style) const {
  rapidjson::StringBuffer buffer;
  if (style.pretty) {
    rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
    writer.SetIndent(' ', 2);
    WriteJson(*this, style.allow_nan, writer);
  } else {
    rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
    WriteJson(*this, style.allow_nan, writer);
  }
  return {buffer.GetString(), buffer.GetSize()};
}

const Json* Json::Find(absl::string_view key) const {
  const Object& members = as_object();
  for (size_t at = members.size(); at-- > 0;) {
    if (members[at].first == key) return &members[at].second;
  }
  return nullptr;
}

const Json& Json::operator[](absl::string_view key) const {
  const Json* member = Find(key);
  return member != nullptr ? *member : kJsonNull;
}

const Json& Json::at(size_t position) const {
  return position < as_array().size() ? as_array()[position] : kJsonNull;
}

void Json::Set(absl::string_view key, Json value) {
  if (!is_object()) value_ = Object();
  if (const Json* member = Find(key)) {
    *const_cast<Json*>(member) = std::move(value);
  } else {
    std::get<Object>(value_).emplace_back(key, std::move(value));
  }
}

void Json::Append(Json value) {
  if (!is_array()) value_ = Array();
  std::get<Array>(value_).push_back(std::move(value));
}

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

std::string FormatDouble(double value) {
  const double size = std::fabs(value);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  char buffer[32];
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(buffer, std::to_chars(buffer, std::end(buffer), value, format).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

}  // namespace seedbed
