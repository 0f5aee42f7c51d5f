// A .npy file is "\x93NUMPY", a version, the length of a header, that header as a Python dict, and
// the elements. A .npz file is a zip archive of them.

#include <minizip/unzip.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "metrics/read/formats/columns.h"
#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {
namespace {

constexpr absl::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kMaxUnpackedBytes = 64 << 20;
constexpr uint64_t kMaxArrays = 1'000;
constexpr uint64_t kMaxArrayRows = 4 << 20;  // Of all arrays together.

struct ArrayHeader {
  bool big_endian = false;
  char kind = 0;  // f, i, u or b.
  size_t element_bytes = 0;
  bool column_major = false;
  uint64_t rows = 1;
  uint64_t row_length = 1;
};

uint64_t LoadUnsigned(absl::string_view bytes, bool big_endian) {
  uint64_t bits = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    bits = (bits << 8) | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return bits;
}

double HalfToDouble(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits >> 15) != 0 ? -size : size;
}

double LoadElement(absl::string_view bytes, const ArrayHeader& header) {
  const uint64_t bits = LoadUnsigned(bytes, header.big_endian);
  const size_t unused_bits = 64 - (8 * bytes.size());
  if (header.kind == 'i') {
    return static_cast<double>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
  }
  if (header.kind != 'f') return static_cast<double>(bits);
  if (bytes.size() == 8) return std::bit_cast<double>(bits);
  return bytes.size() == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : HalfToDouble(bits);
}

// Takes all but the elements from `bytes`. Absent for an array that is no curve.
absl::StatusOr<std::optional<ArrayHeader>> TakeArrayHeader(absl::string_view& bytes) {
  if (!absl::ConsumePrefix(&bytes, kNpyMagic) || bytes.size() < 6) {
    return Invalid("is not a NumPy array");
  }
  const size_t start = bytes[0] == 1 ? 4 : 6;
  const uint64_t length = LoadUnsigned(bytes.substr(2, start - 2), false);
  if (length > bytes.size() - start) return Invalid("is cut short");
  const std::string text(bytes.substr(start, length));
  bytes.remove_prefix(start + length);
  if (absl::StrContains(text, "'|O'")) {
    return Invalid("holds pickled objects, which are never loaded; save arrays of numbers");
  }

  static const RE2 kType(R"('descr': *'([<>|=])(f[248]|[iu][1248]|b1)')");
  static const RE2 kShape(R"('shape': *\(([0-9, L]*)\))");
  std::string order;
  std::string type;
  std::string shape;
  if (!RE2::PartialMatch(text, kShape, &shape)) return Invalid("has a damaged header");
  if (!RE2::PartialMatch(text, kType, &order, &type)) return std::nullopt;
  ArrayHeader header = {.big_endian = order == ">",
                        .kind = type[0],
                        .element_bytes = static_cast<size_t>(type[1] - '0'),
                        .column_major = absl::StrContains(text, "True")};
  int dimension = 0;
  for (const absl::string_view size :
       absl::StrSplit(shape, absl::ByAnyChar(", L"), absl::SkipEmpty())) {
    uint32_t count = 0;
    if (!absl::SimpleAtoi(size, &count)) return Invalid("has a damaged header");
    if (++dimension > 2 && count != 1) return std::nullopt;
    (dimension == 1 ? header.rows : header.row_length) *= count;
  }
  if (header.rows * header.row_length > bytes.size() / header.element_bytes) {
    return Invalid("is cut short");
  }
  if (header.rows == 0 || header.row_length == 0) return std::nullopt;
  return header;
}

// The arrays of one file, as columns.
class ArrayReader {
 public:
  // A row of several elements, such as the episodes of one evaluation, gives their mean.
  absl::Status Take(absl::string_view name, absl::string_view alias, absl::string_view bytes) {
    const absl::StatusOr<std::optional<ArrayHeader>> taken = TakeArrayHeader(bytes);
    if (!taken.ok()) return Invalid("the array '", name, "' ", taken.status().message());
    if (!*taken) return absl::OkStatus();
    const ArrayHeader& header = **taken;
    rows_ += header.rows;
    if (rows_ > kMaxArrayRows) return Invalid("its arrays have over ", kMaxArrayRows, " rows");
    Column& column = columns_.emplace_back();
    column.name = std::string(name);
    column.alias = std::string(alias);
    for (uint64_t row = 0; row < header.rows; ++row) {
      double sum = 0;
      for (uint64_t i = 0; i < header.row_length; ++i) {
        const uint64_t at =
            header.column_major ? (i * header.rows) + row : (row * header.row_length) + i;
        sum += LoadElement(bytes.substr(at * header.element_bytes, header.element_bytes), header);
      }
      column.values.emplace_back(sum / static_cast<double>(header.row_length));
    }
    // An array alone, with no steps beside it, may as well have a curve in each column.
    if (header.row_length > 1) averaged_ = column.name;
    return absl::OkStatus();
  }

  void AddTo(RecordSink& sink) const {
    if (columns_.size() == 1 && !averaged_.empty()) {
      sink.Warn(
          0, absl::StrCat("'", averaged_, "' has several numbers in each row, of which the ",
                          "mean was read; save an array for each curve if they are not samples"));
    }
    AddColumns(columns_, sink);
  }

 private:
  std::vector<Column> columns_;
  uint64_t rows_ = 0;
  std::string averaged_;
};

// Bytes in memory, as a file for minizip.
struct ZipBytes {
  static ZipBytes& Of(void* stream) { return *static_cast<ZipBytes*>(stream); }

  zlib_filefunc64_def Functions() {
    zlib_filefunc64_def functions = {};
    functions.opaque = this;
    functions.zopen64_file = [](void* self, const void*, int) { return self; };
    functions.zread_file = [](void*, void* stream, void* out, uLong count) -> uLong {
      const size_t copied = Of(stream).bytes.copy(static_cast<char*>(out), count, Of(stream).at);
      Of(stream).at += copied;
      return copied;
    };
    functions.ztell64_file = [](void*, void* stream) -> ZPOS64_T { return Of(stream).at; };
    functions.zseek64_file = [](void*, void* stream, ZPOS64_T offset, int origin) -> long {
      ZipBytes& self = Of(stream);
      if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += self.at;
      if (origin == ZLIB_FILEFUNC_SEEK_END) offset += self.bytes.size();
      if (offset > self.bytes.size()) return -1;
      self.at = offset;
      return 0;
    };
    functions.zclose_file = [](void*, void*) { return 0; };
    functions.zerror_file = [](void*, void*) { return 0; };
    return functions;
  }

  absl::string_view bytes;
  size_t at = 0;
};

absl::Status TakeArchive(absl::string_view bytes, ArrayReader& arrays) {
  ZipBytes source = {.bytes = bytes};
  zlib_filefunc64_def functions = source.Functions();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
  absl::Status damaged = Invalid("it is a damaged or unfinished archive");
  if (zip == nullptr) return damaged;
  uint64_t bytes_left = kMaxUnpackedBytes;
  uint64_t count = 0;
  for (int state = unzGoToFirstFile(zip.get()); state != UNZ_END_OF_LIST_OF_FILE;
       state = unzGoToNextFile(zip.get())) {
    unz_file_info64 info = {};
    std::string name(512, '\0');
    if (state != UNZ_OK || unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(),
                                                   nullptr, 0, nullptr, 0) != UNZ_OK) {
      return damaged;
    }
    name.resize(std::min<size_t>(name.size(), info.size_filename));
    if (++count > kMaxArrays) return Invalid("it has over ", kMaxArrays, " arrays");
    if (info.uncompressed_size > bytes_left) {
      return Invalid("it unpacks to over ", kMaxUnpackedBytes >> 20, " MiB");
    }
    bytes_left -= info.uncompressed_size;
    // No more is unpacked than the archive declares, whatever the member holds.
    std::string member(info.uncompressed_size, '\0');
    if (unzOpenCurrentFile(zip.get()) != UNZ_OK ||
        unzReadCurrentFile(zip.get(), member.data(), member.size()) != std::ssize(member) ||
        unzCloseCurrentFile(zip.get()) != UNZ_OK) {
      return damaged;
    }
    RETURN_IF_ERROR(arrays.Take(absl::StripSuffix(name, ".npy"), "", member));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseNumpyFile(absl::string_view bytes, absl::string_view stem, RecordSink& sink) {
  ArrayReader arrays;
  if (absl::StartsWith(bytes, "PK")) {
    RETURN_IF_ERROR(TakeArchive(bytes, arrays));
  } else {
    // A name that ends in the seed would give each seed a key of its own.
    static const RE2 kNumbered(R"((.+?)[-_](?:seed[-_]?|s)?[0-9]+)");
    std::string alias;
    RE2::FullMatch(std::string(stem), kNumbered, &alias);
    RETURN_IF_ERROR(arrays.Take(stem, alias, bytes));
  }
  arrays.AddTo(sink);
  return absl::OkStatus();
}

}  // namespace seedbed::metrics
