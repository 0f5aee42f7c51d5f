#include <cstddef>
#include <cstdint>

#include "tests/fuzz/reader_check.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  seedbed::metrics::AbortOnReaderFault("numpy", seedbed::FuzzText(data, size));
  return 0;
}
