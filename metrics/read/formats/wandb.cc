// A run file is a LevelDB log that starts with ":W&B", 0xBEE1 and a version. It is cut into blocks
// of 32 KiB, which hold fragments of records: a CRC-32, a length, a type, and the bytes.

#include <zlib.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "metrics/read/formats/json_fields.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"
#include "wandb/record.pb.h"

namespace seedbed::metrics {
namespace {

constexpr absl::string_view kRunFileHeader(":W&B\xE1\xBE\0", 7);
constexpr size_t kBlockBytes = 32 << 10;
constexpr size_t kFragmentHeaderBytes = 7;
constexpr size_t kMaxWandbRecordBytes = 16 << 20;

enum FragmentType : uint8_t { kWhole = 1, kFirst, kMiddle, kLast };

using WandbItems = google::protobuf::RepeatedPtrField<wandb::Item>;

class WandbParser final : public Parser {
 public:
  explicit WandbParser(RecordSink& sink) : sink_(sink), step_key_(sink.Intern("_step")) {}

  size_t Parse(absl::string_view bytes) override {
    absl::string_view rest = bytes;
    while (true) {
      const size_t skipped = std::min<uint64_t>(bytes_to_skip_, rest.size());
      bytes_to_skip_ -= skipped;
      offset_ += skipped;
      rest.remove_prefix(skipped);
      if (rest.size() < kFragmentHeaderBytes) break;
      bytes_to_skip_ = offset_ == 0 ? TakeFileHeader(rest) : TakeFragment(rest);
      if (bytes_to_skip_ == 0) break;
    }
    return bytes.size() - rest.size();
  }

  bool Finish(absl::string_view /*rest*/, bool whole) override {
    if (whole) sink_.Warn(0, "its last record is cut short; call wandb.finish() before exiting");
    return false;
  }

 private:
  // These two return how many bytes they have dealt with, or 0 if they need more.
  uint64_t TakeFileHeader(absl::string_view bytes) {
    if (absl::StartsWith(bytes, kRunFileHeader)) return kRunFileHeader.size();
    sink_.Warn(0, "skipped the file, which is no wandb run of a version that is known");
    return ~uint64_t{0};
  }

  uint64_t TakeFragment(absl::string_view bytes) {
    const size_t left_in_block = kBlockBytes - (offset_ % kBlockBytes);
    if (left_in_block < kFragmentHeaderBytes) return left_in_block;
    const auto* header = reinterpret_cast<const unsigned char*>(bytes.data());
    const size_t length = boost::endian::load_little_u16(header + 4);
    const unsigned char type = header[6];
    if (type == 0 && length == 0) return left_in_block;  // Padding.
    const size_t total = kFragmentHeaderBytes + length;
    if (total <= left_in_block && bytes.size() < total) return 0;
    if (total > left_in_block ||
        crc32(0, header + 6, 1 + length) != boost::endian::load_little_u32(header)) {
      sink_.Warn(0, absl::StrCat("skipped a damaged block from byte ", offset_));
      in_record_ = false;
      return left_in_block;
    }
    if (type == kWhole || type == kFirst) {
      bytes_.clear();
      in_record_ = true;
    }
    if (in_record_ && bytes_.size() + length > kMaxWandbRecordBytes) {
      sink_.Warn(0, absl::StrCat("skipped a record of over ", kMaxWandbRecordBytes >> 20, " MiB"));
      in_record_ = false;
    }
    if (in_record_) bytes_.append(bytes.data() + kFragmentHeaderBytes, length);
    if ((type == kWhole || type == kLast) && std::exchange(in_record_, false)) TakeRecord();
    return total;
  }

  void TakeRecord() {
    if (!record_.ParseFromString(bytes_)) {
      sink_.Warn(0, absl::StrCat("skipped a damaged record at byte ", offset_));
    } else if (record_.has_history()) {
      TakeHistory(record_.history());
    } else if (record_.has_summary()) {
      TakeSummary(record_.summary());
    }
  }

  // The summary repeats the history's values, before or after it. Only what it adds is a result.
  void TakeSummary(const wandb::Summary& summary) {
    ReadItems(summary.items());
    std::erase_if(fields_, [&](const Field& field) {
      return field.key_id == step_key_.id || logged_.contains(field.key_id);
    });
    if (fields_.empty()) return;
    for (const Field& field : fields_) summarized_.insert(field.key_id);
    sink_.Add(
        {.fields = fields_, .order = Record::Order::kPerKey, .repeat = Record::Repeat::kReplaces});
  }

  void TakeHistory(const wandb::History& history) {
    ReadItems(history.items());
    if (history.has_step() && std::ranges::count(fields_, step_key_.id, &Field::key_id) == 0) {
      fields_.push_back(
          {.key_id = step_key_.id, .value = static_cast<double>(history.step().number())});
    }
    for (const Field& field : fields_) {
      const bool is_new = logged_.insert(field.key_id).second;
      if (is_new && summarized_.contains(field.key_id)) sink_.Withdraw(field.key_id);
    }
    sink_.Add({.fields = fields_, .order = Record::Order::kPerKey});
  }

  void ReadItems(const WandbItems& items) {
    fields_.clear();
    // The members of an image, a table or a histogram may come as items of their own.
    media_.clear();
    for (const wandb::Item& item : items) {
      if (item.path_size() > 1 && *item.path().rbegin() == "_type") {
        media_.insert(NameOf(item, item.path_size() - 1));
      }
    }
    for (const wandb::Item& item : items) {
      if (IsPartOfMedia(item)) continue;
      const std::string& name = NameOf(item, item.path_size());
      if (name.empty() || (name[0] == '_' && name != "_step")) continue;
      if (const std::optional<double> number = ParseNumber(item.json())) {
        fields_.push_back({.key_id = sink_.Intern(name).id, .value = *number});
      } else if (const absl::StatusOr<Json> value = Json::Parse(item.json()); value.ok()) {
        AppendJsonFields(*value, name, sink_, fields_);
      }
    }
  }

  bool IsPartOfMedia(const wandb::Item& item) {
    for (int depth = 1; depth < std::min(item.path_size(), 8) && !media_.empty(); ++depth) {
      if (media_.contains(NameOf(item, depth))) return true;
    }
    return false;
  }

  // With the first `depth` parts of its path. Valid until the next call.
  const std::string& NameOf(const wandb::Item& item, int depth) {
    name_ = item.path().empty() ? item.key() : item.path(0);
    for (int i = 1; i < depth; ++i) absl::StrAppend(&name_, "/", item.path(i));
    return name_;
  }

  RecordSink& sink_;
  const Key step_key_;
  uint64_t offset_ = 0;
  uint64_t bytes_to_skip_ = 0;
  bool in_record_ = false;
  // The keys that the history has had, and those that were taken from the summary.
  absl::flat_hash_set<int> logged_;
  absl::flat_hash_set<int> summarized_;

  // Of the record in hand, and kept for their memory.
  std::string bytes_;
  wandb::Record record_;
  absl::flat_hash_set<std::string> media_;
  std::string name_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Parser> NewWandbParser(RecordSink& sink) {
  return std::make_unique<WandbParser>(sink);
}

}  // namespace seedbed::metrics
