#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// What a metric's name suggests.
namespace seedbed::metrics {

// Whether the key counts, times or configures training rather than measuring
// its result: `epoch`, `lr`, `eval_runtime`, `seed`.
bool IsBookkeeping(absl::string_view key);

// Whether the key's values depend on the clock or the machine: `fps`, `eval_runtime`, `gpu_mem`.
bool DependsOnMachine(absl::string_view key);

// Whether the key names a score or a loss.
bool IsOutcome(absl::string_view key);

// Whether the key names something that is chosen rather than measured: `dropout`, `loss_weight`.
bool IsSetting(absl::string_view key);

// A name that may be a counter's.
struct CounterName {
  enum class Period : uint8_t { kNone, kEpoch, kEpisode };

  int rank = 0;  // Lower is finer.
  // The name alone proves it. Others, such as `steps`, count only if their values rise.
  bool is_sure = false;
  bool is_total = false;          // It says that it is cumulative: `total_frames`.
  Period period = Period::kNone;  // A finer counter may start again with each period.
};
std::optional<CounterName> AsCounter(absl::string_view key);

// Whether a file of this name has a row for each episode, as monitor.csv has.
bool IsEpisodeLog(absl::string_view path);

// Puts first what a researcher most likely wants to see: held-out scores, then
// other scores, losses, the rest, and bookkeeping last.
void SortByInterest(std::vector<std::string>& keys);

}  // namespace seedbed::metrics
