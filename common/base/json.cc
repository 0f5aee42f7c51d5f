#include "common/base/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

constexpr size_t kMaxJsonDepth = 200;

// RapidJSON's own conversion of numbers is inexact, and can crash, so it hands over their text.
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  TreeBuilder() = default;
  // See ParseJsonWithList.
  TreeBuilder(absl::string_view list_key, std::function<bool(const Json&)> take)
      : list_key_(list_key), take_(std::move(take)) {}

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
  bool StartArray() {
    if (depth_ == 0) take_ = nullptr;
    if (depth_ == 1) in_list_ = take_ && stack_.back().as_string() == list_key_;
    return StartObject();
  }
  bool EndObject(size_t count) {
    Json::Object members;
    members.reserve(count);
    for (size_t at = stack_.size() - 2 * count; at < stack_.size(); at += 2) {
      members.emplace_back(stack_[at].as_string(), std::move(stack_[at + 1]));
    }
    return Close(2 * count, std::move(members));
  }
  bool EndArray(size_t count) {
    if (depth_ == 2 && std::exchange(in_list_, false)) count = 0;
    const auto end = std::make_move_iterator(stack_.end());
    return Close(count, Json::Array(end - static_cast<ptrdiff_t>(count), end));
  }

  bool too_deep() const { return depth_ > kMaxJsonDepth; }
  bool stopped_in_list() const { return in_list_ && stopped_; }
  Json Take() {
    if (stopped_in_list()) {
      EndArray(0);
      EndObject(stack_.size() / 2);
    }
    return std::move(stack_.back());
  }

 private:
  bool Add(Json value) {
    if (in_list_ && depth_ == 2) {
      stopped_ = !take_(value);
      return !stopped_;
    }
    stack_.push_back(std::move(value));
    return true;
  }
  bool Close(size_t consumed, Json value) {
    --depth_;
    stack_.resize(stack_.size() - consumed);
    return Add(std::move(value));
  }

  const absl::string_view list_key_;
  std::function<bool(const Json&)> take_;
  std::vector<Json> stack_;
  size_t depth_ = 0;
  bool in_list_ = false;
  bool stopped_ = false;
};

// A RapidJSON input stream of text that comes in pieces.
class PieceStream {
 public:
  using Ch = char;

  explicit PieceStream(absl::FunctionRef<absl::string_view()> read) : read_(read), rest_(read()) {}

  char Peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  char Take() {
    const char taken = Peek();
    if (taken == '\n') ++line_;
    if (rest_.size() == 1) {
      rest_ = read_();
    } else if (!rest_.empty()) {
      rest_.remove_prefix(1);
    }
    return taken;
  }
  int64_t line() const { return line_; }

  // The reader needs these to exist.
  static size_t Tell() { return 0; }
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static size_t PutEnd(char* /*unused*/) { return 0; }

 private:
  absl::FunctionRef<absl::string_view()> read_;
  absl::string_view rest_;
  int64_t line_ = 1;
};

absl::StatusOr<Json> ParsePieces(absl::FunctionRef<absl::string_view()> read, TreeBuilder builder) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseIterativeFlag;
  PieceStream stream(read);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (builder.too_deep()) return Invalid("JSON is nested deeper than ", kMaxJsonDepth, " levels");
  if (result.IsError() && !builder.stopped_in_list()) {
    return Invalid("not JSON at line ", stream.line(), ": ",
                   rapidjson::GetParseError_En(result.Code()));
  }
  return builder.Take();
}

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
  return ParsePieces([&] { return std::exchange(text, ""); }, TreeBuilder());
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

void WriteJsonWithList(const Json& object, absl::string_view key, int count,
                       absl::FunctionRef<Json(int)> element_at, const JsonStyle& element_style,
                       absl::FunctionRef<void(absl::string_view)> write) {
  constexpr size_t kPieceBytes = 64 << 10;
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(buffer);
  writer.SetIndent(' ', 2);
  writer.StartObject();
  for (const auto& [name, member] : object.as_object()) {
    if (name == key) continue;
    WriteJson(name, false, writer);
    WriteJson(member, false, writer);
  }
  WriteJson(key, false, writer);
  writer.StartArray();
  for (int at = 0; at < count; ++at) {
    if (element_style.pretty) {
      WriteJson(element_at(at), element_style.allow_nan, writer);
    } else {
      const std::string line = element_at(at).Dump(element_style);
      writer.RawValue(line.data(), line.size(), rapidjson::kObjectType);
    }
    if (buffer.GetSize() < kPieceBytes) continue;
    write({buffer.GetString(), buffer.GetSize()});
    buffer.Clear();
  }
  writer.EndArray();
  writer.EndObject();
  buffer.Put('\n');
  write({buffer.GetString(), buffer.GetSize()});
}

absl::StatusOr<Json> ParseJsonWithList(absl::FunctionRef<std::string()> read, absl::string_view key,
                                       absl::FunctionRef<bool(const Json&)> take) {
  std::string piece;
  return ParsePieces([&]() -> absl::string_view { return piece = read(); }, TreeBuilder(key, take));
}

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
