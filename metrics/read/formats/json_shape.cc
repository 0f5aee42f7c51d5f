#include "metrics/read/formats/json_shape.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxShapeDepth = 32;
constexpr size_t kMaxShapeSlots = 100'000;
constexpr size_t kMaxShapeKeyBytes = 512;

using SlotKind = JsonShape::Slot::Kind;

// Records where RapidJSON finds each value. The stream is just past a value
// when its handler is called.
class ShapeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ShapeBuilder> {
 public:
  ShapeBuilder(absl::string_view line, const rapidjson::MemoryStream& stream,
               std::vector<JsonShape::Slot>& slots, std::vector<absl::string_view>& values)
      : line_(line), stream_(stream), slots_(slots), values_(values) {}

  bool StartObject() { return Enter(false); }
  bool StartArray() { return Enter(true); }
  bool EndObject(rapidjson::SizeType /*members*/) { return Leave(); }
  bool EndArray(rapidjson::SizeType elements) {
    const Level list = levels_.back();
    Leave();
    const std::span<JsonShape::Slot> own = std::span(slots_).subspan(list.first_slot);
    const bool is_plain = !list.has_nested && own.size() == elements &&
                          elements <= kMaxListLength &&
                          std::ranges::count(own, SlotKind::kString, &JsonShape::Slot::kind) == 0;
    if (!is_plain || levels_.back().in_array) return true;
    for (size_t i = 0; i < own.size(); ++i) {
      own[i].key = absl::StrCat(key_, "/", i);
      own[i].in_list = true;
    }
    return true;
  }

  bool Key(const char* name, rapidjson::SizeType size, bool /*copy*/) {
    key_.resize(levels_.back().prefix_bytes);
    if (!key_.empty()) key_ += '/';
    key_.append(name, size);
    passed_ = stream_.Tell();
    return key_.size() <= kMaxShapeKeyBytes;
  }
  bool RawNumber(const char* /*text*/, rapidjson::SizeType /*size*/, bool /*copy*/) {
    return AddSlot(SlotKind::kNumber, line_.find_last_of(":,[ \t\r", stream_.Tell() - 1) + 1,
                   stream_.Tell());
  }
  bool String(const char* /*text*/, rapidjson::SizeType /*size*/, bool /*copy*/) {
    return AddSlot(SlotKind::kString, line_.find('"', passed_) + 1, stream_.Tell() - 1);
  }
  bool Null() { return AddSlot(SlotKind::kNull, stream_.Tell(), stream_.Tell()); }

  absl::string_view rest() const { return line_.substr(cut_); }

 private:
  struct Level {
    size_t prefix_bytes = 0;
    bool in_array = false;
    size_t first_slot = 0;
    bool has_nested = false;
  };

  bool Enter(bool array) {
    const bool in_array = array || (!levels_.empty() && levels_.back().in_array);
    if (!levels_.empty()) levels_.back().has_nested = true;
    levels_.push_back(
        {.prefix_bytes = key_.size(), .in_array = in_array, .first_slot = slots_.size()});
    return levels_.size() <= kMaxShapeDepth;
  }
  bool Leave() {
    key_.resize(levels_.back().prefix_bytes);
    levels_.pop_back();
    return true;
  }
  bool AddSlot(SlotKind kind, size_t begin, size_t end) {
    slots_.push_back({.before = std::string(line_.substr(cut_, begin - cut_)),
                      .key = levels_.back().in_array ? std::string() : key_,
                      .kind = kind});
    values_.push_back(line_.substr(begin, end - begin));
    cut_ = end;
    passed_ = stream_.Tell();
    return slots_.size() <= kMaxShapeSlots;
  }

  absl::string_view line_;
  const rapidjson::MemoryStream& stream_;
  std::vector<JsonShape::Slot>& slots_;
  std::vector<absl::string_view>& values_;
  std::vector<Level> levels_;
  std::string key_;
  size_t cut_ = 0;     // The end of the last slot.
  size_t passed_ = 0;  // The end of the last key or value.
};

// A position in a line that is being held against a shape.
class ShapeCursor {
 public:
  explicit ShapeCursor(absl::string_view line) : at_(line.data()), end_(at_ + line.size()) {}

  const char* at() const { return at_; }
  bool AtEnd() const { return at_ == end_; }

  bool Skip(absl::string_view text) {
    if (static_cast<size_t>(end_ - at_) < text.size()) return false;
    if (std::memcmp(at_, text.data(), text.size()) != 0) return false;
    at_ += text.size();
    return true;
  }

  bool SkipNumber() {
    Skip('-');
    if (!Skip('0') && !SkipDigits()) return Skip("NaN") || Skip("Infinity");
    if (Skip('.') && !SkipDigits()) return false;
    if (!Skip('e') && !Skip('E')) return true;
    if (!Skip('-')) Skip('+');
    return SkipDigits();
  }

  void SkipPlainText() {
    at_ = std::find_if(at_, end_, [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; });
  }

 private:
  bool Skip(char byte) {
    if (at_ == end_ || *at_ != byte) return false;
    ++at_;
    return true;
  }

  bool SkipDigits() {
    const char* const start = at_;
    at_ = std::find_if(at_, end_, [](char c) { return c < '0' || c > '9'; });
    return at_ != start;
  }

  const char* at_;
  const char* end_;
};

}  // namespace

absl::StatusOr<JsonShape> JsonShape::Learn(absl::string_view line,
                                           std::vector<absl::string_view>& values) {
  // RapidJSON would take a zero byte for the end.
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "{") ||
      absl::StrContains(line, '\0')) {
    return Invalid("is not a JSON object");
  }
  JsonShape shape;
  values.clear();
  rapidjson::MemoryStream stream(line.data(), line.size());
  ShapeBuilder builder(line, stream, shape.slots_, values);
  // RapidJSON's own conversion of numbers is inexact, and can crash.
  constexpr unsigned kFlags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid("has more than ", kMaxShapeDepth, " levels, ", kMaxShapeSlots, " values, or ",
                   kMaxShapeKeyBytes, " bytes in a key");
  }
  if (result.IsError()) {
    return Invalid("is not JSON (column ", result.Offset() + 1, ": ",
                   absl::StripSuffix(rapidjson::GetParseError_En(result.Code()), "."), ")");
  }
  shape.after_ = std::string(builder.rest());
  return shape;
}

bool JsonShape::Match(absl::string_view line, std::vector<absl::string_view>& values) const {
  ShapeCursor cursor(line);
  values.clear();
  for (const Slot& slot : slots_) {
    if (!cursor.Skip(slot.before)) return false;
    const char* const start = cursor.at();
    if (slot.kind == SlotKind::kNumber && !cursor.SkipNumber()) return false;
    if (slot.kind == SlotKind::kString) cursor.SkipPlainText();
    values.emplace_back(start, cursor.at() - start);
  }
  return cursor.Skip(after_) && cursor.AtEnd();
}

}  // namespace seedbed::metrics
