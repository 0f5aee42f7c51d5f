// Frames records as a Weights & Biases run file, with a checksum that shares no code with the
// reader's.
#pragma once

#include <algorithm>
#include <boost/crc.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/fuzz/event_record.h"

namespace seedbed::metrics {

inline std::string WandbFile(const std::vector<std::string>& records) {
  constexpr size_t kBlock = 32768;
  constexpr size_t kHeader = 7;
  std::string file(":W&B\xE1\xBE\0", kHeader);
  for (const std::string& record : records) {
    size_t at = 0;
    for (bool first = true; first || at < record.size(); first = false) {
      if (const size_t left = kBlock - (file.size() % kBlock); left < kHeader) file.append(left, 0);
      const size_t size = std::min(record.size() - at, kBlock - (file.size() % kBlock) - kHeader);
      const bool last = at + size == record.size();
      const std::string typed =
          (first ? (last ? '\1' : '\2') : (last ? '\4' : '\3')) + record.substr(at, size);
      boost::crc_32_type crc;
      crc.process_bytes(typed.data(), typed.size());
      file += BytesOf<uint32_t>(crc.checksum()) + BytesOf<uint16_t>(size) + typed;
      at += size;
    }
  }
  return file;
}

}  // namespace seedbed::metrics
