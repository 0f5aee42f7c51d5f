#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/fuzz/event_record.h"
#include "tests/fuzz/reader_check.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(seedbed::FuzzText(data, size));
  seedbed::metrics::AbortOnReaderFault("tensorboard", bytes);
  // Also as one event with right checksums, which no mutation would have.
  seedbed::metrics::AbortOnReaderFault("tensorboard", seedbed::metrics::EventRecord(bytes));
  return 0;
}
