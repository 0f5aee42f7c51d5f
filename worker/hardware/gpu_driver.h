// All that seedbed asks of the GPU driver.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace seedbed {

struct MigDevice {
  std::string uuid;
  // Such as "1g.5gb".
  std::string profile;
};

struct Card {
  std::string index;
  // Empty where the card does not say.
  std::string uuid;
  std::string model;
  // Absent where the card does not say.
  std::optional<int64_t> memory_bytes;
  std::optional<int64_t> free_memory_bytes;
  std::optional<int64_t> utilization_percent;
  // What is neither free nor used by a process.
  int64_t reserved_memory_bytes = 0;
  // It admits one process at a time.
  bool exclusive = false;
  // It is there only to drive a monitor.
  bool for_display = false;
  // Why nothing can run on it, as words that follow its name; else empty.
  std::string fault;
  std::vector<MigDevice> mig_devices;
};

struct CardListing {
  // Empty if the driver works, and shows this process no card.
  std::vector<Card> cards;
  // What the driver complained of besides.
  std::string complaint;
  // There is a card that it could not reach, and that `cards` lacks.
  bool lost_a_card = false;
};

// Calls may block for some seconds, from any thread. An error says what was asked and what it
// answered; kNotFound means that there is nothing to ask.
class GpuDriver {
 public:
  // Runs nvidia-smi, since a static program cannot load NVML.
  static const GpuDriver& Real();

  virtual ~GpuDriver() = default;
  virtual absl::StatusOr<CardListing> ListCards() const = 0;
  // Summed over the cards that a process uses.
  virtual absl::StatusOr<std::map<int, int64_t>> MemoryBytesByPid() const = 0;
  // Such as "550.54.15".
  virtual absl::StatusOr<std::string> Version() const = 0;
};

}  // namespace seedbed
