// An event file is a series of records: a 64-bit length, its checksum, an Event
// message, and its checksum.

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "metrics/read/formats/parsers.h"
#include "tensorboard/event.pb.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kRecordHeaderBytes = kLengthBytes + kChecksumBytes;
constexpr uint64_t kMaxEventBytes = 1 << 20;  // Larger ones are images and graphs.

// `bytes` has at least the size of a Number.
template <typename Number>
Number LittleEndian(absl::string_view bytes) {
  return boost::endian::endian_load<Number, sizeof(Number), boost::endian::order::little>(
      reinterpret_cast<const unsigned char*>(bytes.data()));
}

// CRC-32C, masked as TensorFlow does.
uint32_t RecordChecksum(absl::string_view bytes) {
  const uint32_t crc =
      boost::crc<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>(bytes.data(), bytes.size());
  return std::rotr(crc, 15) + 0xA282EAD8;
}

// Absent unless the tensor has exactly one element.
template <typename Number>
std::optional<double> OnlyElement(absl::string_view content,
                                  const google::protobuf::RepeatedField<Number>& list) {
  if (content.size() == sizeof(Number)) return LittleEndian<Number>(content);
  if (content.empty() && list.size() == 1) return list[0];
  return std::nullopt;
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
             LittleEndian<uint32_t>(bytes.substr(start + size));
    };
    const auto length = LittleEndian<uint64_t>(bytes);
    if (!intact(0, kLengthBytes) || length > (uint64_t{1} << 40)) {
      sink_.Warn(
          0, absl::StrCat("record ", records_ + 1, " is damaged; skipped the rest of the file"));
      bytes_to_skip_ = ~uint64_t{0};
      return true;
    }
    const uint64_t total = kRecordHeaderBytes + length + kChecksumBytes;
    if (length <= kMaxEventBytes) {
      if (bytes.size() < total) return false;
      if (intact(kRecordHeaderBytes, length) &&
          event_.ParseFromArray(bytes.data() + kRecordHeaderBytes, static_cast<int>(length))) {
        TakeEvent();
      } else {
        sink_.Warn(0, absl::StrCat("skipped record ", records_ + 1, ", which is damaged"));
      }
    }
    ++records_;
    bytes_to_skip_ = total;
    return true;
  }

  void TakeEvent() {
    const tensorboard::SessionLog& log = event_.session_log();
    if (log.has_status() && log.status() == tensorboard::SessionLog::START)
      sink_.Rewind(event_.step());
    fields_.clear();
    for (const tensorboard::Value& value : event_.summary().value()) {
      const std::optional<double> scalar = ScalarOf(value);
      if (scalar && !value.tag().empty())
        fields_.push_back({.key_id = sink_.Intern(value.tag()).id, .value = *scalar});
    }
    // One tag may count steps while another counts epochs.
    if (!fields_.empty())
      sink_.Add({.fields = fields_, .order = Record::Order::kPerKey, .step = event_.step()});
  }

  std::optional<double> ScalarOf(const tensorboard::Value& value) {
    if (value.has_simple_value()) return value.simple_value();
    // TensorFlow names the plugin only the first time that it writes a tag.
    if (value.metadata().plugin().name() == "scalars") scalar_tags_.insert(value.tag());
    if (!scalar_tags_.contains(value.tag())) return std::nullopt;
    const tensorboard::Tensor& tensor = value.tensor();
    if (tensor.type() == tensorboard::Tensor::FLOAT)
      return OnlyElement(tensor.content(), tensor.floats());
    if (tensor.type() == tensorboard::Tensor::DOUBLE)
      return OnlyElement(tensor.content(), tensor.doubles());
    return std::nullopt;
  }

  RecordSink& sink_;
  tensorboard::Event event_;  // Reused, to keep its memory.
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
