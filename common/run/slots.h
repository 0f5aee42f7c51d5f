#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "common/run/roster.h"

namespace seedbed::core {

// What is free on one machine. A value: copy it to try placements out.
class Slots {
 public:
  Slots() = default;
  // With none of this pool's tasks on it, but with what other programs hold.
  explicit Slots(const pb::Machine& machine);
  // With nothing on it at all.
  static Slots Idle(pb::Machine machine);

  bool Fits(const pb::Resources& need) const;
  // What is left for others while `kept` gathers. That gets the emptiest devices to itself, since
  // thousandths scattered over several would never add up to one.
  Slots Without(const pb::Resources& kept) const;

  // The devices for `need`, which fits. A share goes to the fullest device, or with `spread` to
  // the emptiest; among equals, to the one that other programs use least.
  std::vector<std::string> ChooseGpus(const pb::Resources& need, bool spread) const;
  // May overdraw, as when a worker comes back smaller than it left.
  void Take(const pb::Resources& need, const std::vector<std::string>& gpus);

  // Orders machines from the fullest to the emptiest.
  using Room = std::tuple<int64_t, int64_t, int64_t>;
  Room room() const { return {gpu_millis_, cpu_millis_, memory_bytes_}; }
  // Nothing fits `need` that has less room than this.
  static Room LeastRoomFor(const pb::Resources& need);

  int64_t cpu_millis() const { return cpu_millis_; }
  int64_t gpu_millis() const { return gpu_millis_; }
  int64_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Device {
    bool Fits(const pb::Resources& need) const;

    std::string name;
    int64_t millis = 0;
    // The card's sample lags behind the tasks just started, so both must suffice.
    int64_t sampled_free_bytes = 0;
    int64_t unpromised_bytes = 0;
    int64_t used_bytes = 0;
    int utilization_percent = 0;
  };

  int64_t cpu_millis_ = 0;
  int64_t gpu_millis_ = 0;
  int64_t memory_bytes_ = 0;
  std::vector<Device> devices_;
};

}  // namespace seedbed::core
