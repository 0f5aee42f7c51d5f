// An event file is a series of records: a 64-bit length, its checksum, an Event
// message, and its checksum. Only the few fields that scalars use are decoded.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kRecordHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr uint64_t kMaxEventBytes = 1 << 20;  // Larger ones are images and graphs.

uint64_t LittleEndian(absl::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i > 0; --i) {
    value = (value << 8) | static_cast<unsigned char>(bytes[i - 1]);
  }
  return value;
}

// CRC-32C, masked as TensorFlow does.
uint32_t RecordChecksum(absl::string_view bytes) {
  static constexpr std::array<uint32_t, 256> kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = (table[i] >> 1) ^ ((table[i] & 1) * 0x82F63B78);
    }
    return table;
  }();
  uint32_t crc = ~uint32_t{0};
  for (const char byte : bytes)
    crc = kTable[(crc ^ static_cast<unsigned char>(byte)) & 0xFF] ^ (crc >> 8);
  return std::rotr(~crc, 15) + 0xA282EAD8;
}

// Steps through a protobuf message's fields, and stops where it is malformed.
class WireFields {
 public:
  explicit WireFields(absl::string_view message) : rest_(message) {}

  bool Next() {
    uint64_t tag = 0;
    if (!TakeVarint(tag)) return false;
    number_ = tag >> 3;
    integer_ = 0;
    bytes_ = {};
    switch (tag & 7) {
      case 0:
        return TakeVarint(integer_);
      case 1:
        return TakeBytes(8);
      case 2: {
        uint64_t size = 0;
        return TakeVarint(size) && TakeBytes(size);
      }
      case 5:
        return TakeBytes(4);
      default:
        return false;
    }
  }

  // Moves to the next field with this number.
  bool Find(uint64_t number) {
    while (Next()) {
      if (number_ == number) return true;
    }
    return false;
  }

  uint64_t number() const { return number_; }
  uint64_t integer() const { return integer_; }
  absl::string_view bytes() const { return bytes_; }

 private:
  bool TakeVarint(uint64_t& value) {
    value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }
  bool TakeBytes(uint64_t size) {
    if (size > rest_.size()) return false;
    bytes_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

  absl::string_view rest_;
  uint64_t number_ = 0;
  uint64_t integer_ = 0;
  absl::string_view bytes_;
};

absl::string_view NestedBytes(absl::string_view message, uint64_t number) {
  WireFields fields(message);
  return fields.Find(number) ? fields.bytes() : absl::string_view();
}

uint64_t NestedInteger(absl::string_view message, uint64_t number) {
  WireFields fields(message);
  return fields.Find(number) ? fields.integer() : 0;
}

// Field numbers and enumerators of event.proto, summary.proto and tensor.proto.
enum EventField : uint8_t { kEventStep = 2, kEventSummary = 5, kEventSessionLog = 7 };
enum ValueField : uint8_t { kValueTag = 1, kSimpleValue = 2, kValueTensor = 8, kValueMetadata = 9 };
enum TensorField : uint8_t { kDtype = 1, kTensorContent = 4, kFloatVal = 5, kDoubleVal = 6 };
enum TensorType : uint8_t { kFloatTensor = 1, kDoubleTensor = 2 };
constexpr uint64_t kSummaryValue = 1;
constexpr uint64_t kMetadataPluginData = 1;
constexpr uint64_t kPluginName = 1;
constexpr uint64_t kSessionStatus = 1;
constexpr uint64_t kSessionStart = 1;

std::optional<double> DecodeFloat(absl::string_view bytes) {
  if (bytes.size() != sizeof(float)) return std::nullopt;
  return std::bit_cast<float>(static_cast<uint32_t>(LittleEndian(bytes)));
}

std::optional<double> DecodeScalarTensor(absl::string_view tensor) {
  const uint64_t type = NestedInteger(tensor, kDtype);
  absl::string_view bytes = NestedBytes(tensor, kTensorContent);
  if (bytes.empty()) bytes = NestedBytes(tensor, type == kFloatTensor ? kFloatVal : kDoubleVal);
  if (type == kFloatTensor) return DecodeFloat(bytes);
  if (type != kDoubleTensor || bytes.size() != sizeof(double)) return std::nullopt;
  return std::bit_cast<double>(LittleEndian(bytes));
}

class TensorBoardParser final : public Parser {
 public:
  explicit TensorBoardParser(RecordSink& sink) : sink_(sink) {}

  size_t Parse(absl::string_view bytes) override {
    absl::string_view rest = bytes;
    while (true) {
      const size_t skipped = std::min<uint64_t>(bytes_to_skip_, rest.size());
      bytes_to_skip_ -= skipped;
      rest.remove_prefix(skipped);
      if (rest.size() < kRecordHeaderBytes || !TakeRecord(rest)) return bytes.size() - rest.size();
    }
  }

  bool Finish(absl::string_view /*rest*/, bool /*whole*/) override { return false; }

 private:
  // Arranges to skip the record that `bytes` start with. False if it is not all there yet.
  bool TakeRecord(absl::string_view bytes) {
    const auto intact = [&](size_t start, size_t size) {
      return RecordChecksum(bytes.substr(start, size)) ==
             LittleEndian(bytes.substr(start + size, kChecksumBytes));
    };
    const uint64_t length = LittleEndian(bytes.substr(0, kLengthBytes));
    if (!intact(0, kLengthBytes) || length > (uint64_t{1} << 40)) {
      sink_.Warn(
          0, absl::StrCat("record ", records_ + 1, " is damaged; skipped the rest of the file"));
      bytes_to_skip_ = ~uint64_t{0};
      return true;
    }
    const uint64_t total = kRecordHeaderBytes + length + kChecksumBytes;
    if (length <= kMaxEventBytes) {
      if (bytes.size() < total) return false;
      if (intact(kRecordHeaderBytes, length)) {
        TakeEvent(bytes.substr(kRecordHeaderBytes, length));
      } else {
        sink_.Warn(0, absl::StrCat("skipped record ", records_ + 1, ", which is damaged"));
      }
    }
    ++records_;
    bytes_to_skip_ = total;
    return true;
  }

  void TakeEvent(absl::string_view event) {
    const auto step = static_cast<int64_t>(NestedInteger(event, kEventStep));
    if (NestedInteger(NestedBytes(event, kEventSessionLog), kSessionStatus) == kSessionStart) {
      sink_.Rewind(step);
    }
    fields_.clear();
    for (WireFields values(NestedBytes(event, kEventSummary)); values.Find(kSummaryValue);) {
      const absl::string_view tag = NestedBytes(values.bytes(), kValueTag);
      const std::optional<double> scalar = ScalarOf(tag, values.bytes());
      if (scalar && !tag.empty())
        fields_.push_back({.key_id = sink_.Intern(tag).id, .value = *scalar});
    }
    // One tag may count steps while another counts epochs.
    if (!fields_.empty())
      sink_.Add({.fields = fields_, .order = Record::Order::kPerKey, .step = step});
  }

  std::optional<double> ScalarOf(absl::string_view tag, absl::string_view value) {
    if (const auto simple = DecodeFloat(NestedBytes(value, kSimpleValue))) return simple;
    const absl::string_view plugin = NestedBytes(
        NestedBytes(NestedBytes(value, kValueMetadata), kMetadataPluginData), kPluginName);
    // TensorFlow names the plugin only the first time that it writes a tag.
    if (plugin == "scalars") scalar_tags_.emplace(tag);
    if (!scalar_tags_.contains(tag)) return std::nullopt;
    return DecodeScalarTensor(NestedBytes(value, kValueTensor));
  }

  RecordSink& sink_;
  uint64_t bytes_to_skip_ = 0;
  int64_t records_ = 0;
  absl::flat_hash_set<std::string> scalar_tags_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Parser> NewTensorBoardParser(RecordSink& sink) {
  return std::make_unique<TensorBoardParser>(sink);
}

}  // namespace seedbed::metrics
