// Frames a TensorBoard event, with a checksum that shares no code with the reader's.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

namespace seedbed::metrics {

template <typename Number>
std::string BytesOf(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string WithChecksum(const std::string& bytes) {
  uint32_t crc = ~uint32_t{0};
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78);
  }
  return bytes + BytesOf<uint32_t>(std::rotr(~crc, 15) + 0xA282EAD8);
}

inline std::string EventRecord(const std::string& event) {
  return WithChecksum(BytesOf<uint64_t>(event.size())) + WithChecksum(event);
}

}  // namespace seedbed::metrics
