#include <cstddef>
#include <cstdint>

#include "metrics/read/file_kinds.h"
#include "tests/fuzz/fuzz.h"

// The bytes are both a file's start and its path.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace metrics = seedbed::metrics;
  const absl::string_view bytes = seedbed::FuzzText(data, size);
  metrics::FormatByContent(bytes);
  if (const auto format = metrics::FormatByName(bytes)) {
    seedbed::Require(!metrics::GroupName(bytes, *format).empty(), "a group has no name");
  }
  return 0;
}
