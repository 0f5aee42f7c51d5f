#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/fuzz/reader_check.h"
#include "tests/fuzz/wandb_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(seedbed::FuzzText(data, size));
  seedbed::metrics::AbortOnReaderFault("wandb", bytes);
  // Also as one record with a right checksum, which no mutation would have.
  seedbed::metrics::AbortOnReaderFault("wandb", seedbed::metrics::WandbFile({bytes}));
  return 0;
}
