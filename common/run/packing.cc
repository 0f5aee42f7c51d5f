#include "common/run/packing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/resources.h"

namespace seedbed {
namespace {

constexpr int kMostPackingsKept = 100;

// "rose by 40%".
std::string DescribeGain(double gain) {
  const int64_t percent = std::llround(100 * (gain - 1));
  if (percent == 0) return "did not change";
  return absl::StrCat(percent > 0 ? "rose" : "fell", gain < kLeastGain && gain > 1 ? " only" : "",
                      " by ", std::abs(percent), "%");
}

std::string DescribePackingCause(const pb::Packing& packing) {
  const auto need = [&](auto format, const char* noun) {
    return absl::StrCat(" would need ", format(packing.needed()), " of ",
                        format(packing.available()), noun);
  };
  const std::string progress =
      packing.has_gain() ? "its progress " + DescribeGain(packing.gain()) : "";
  const std::string before = progress.empty() ? "" : progress + ", but ";
  switch (packing.cause()) {
    case pb::Packing::CAUSE_START:
      return "no speed has been measured on it yet";
    case pb::Packing::CAUSE_ROOM:
      if (packing.has_gain() && packing.gain() < kLeastGain) {
        return "the last few seeds would leave it half idle by themselves";
      }
      return absl::StrCat(progress, progress.empty() ? "" : ", and ", "they",
                          need(FormatBytes, " of GPU memory"));
    case pb::Packing::CAUSE_UNKNOWN_PEAK:
      return before +
             "until a seed has ended, more would lose too much time if their GPU memory grew; "
             "give --gpu-memory if you know its peak";
    case pb::Packing::CAUSE_GPU_MEMORY:
      return absl::StrCat(before, packing.seeds() + 1, need(FormatBytes, " of GPU memory"),
                          ", which leaves no margin");
    case pb::Packing::CAUSE_CPUS:
      return absl::StrCat(before, "with one more the machine", need(FormatMillis, " CPUs"));
    case pb::Packing::CAUSE_MEMORY:
      return absl::StrCat(before, "with one more the machine", need(FormatBytes, " of memory"),
                          ", which leaves no margin");
    case pb::Packing::CAUSE_NO_GAIN:
      if (packing.has_gain()) return "with the last that was added, " + progress;
      return absl::StrCat("one keeps it busy ", packing.needed(), "% of the time");
    case pb::Packing::CAUSE_OUT_OF_MEMORY:
      return "a seed that shared it ran out of GPU memory, which costs that seed no retry";
    case pb::Packing::CAUSE_NO_GPU_READINGS:
      return "nvidia-smi does not tell how full it is; give --num-gpus a fraction to share it";
    case pb::Packing::CAUSE_NO_PROGRESS:
      return "the seed's metrics showed too few steps to measure its speed; log more often, or "
             "give --num-gpus a fraction";
    case pb::Packing::CAUSE_EXCLUSIVE:
      return "it admits one process, or the Slurm job has only a share of it";
    case pb::Packing::CAUSE_MOST:
      return "no card is given more";
    default:
      return "the reason is from a newer seedbed";
  }
}

}  // namespace

void KeepPackings(const pb::Attempt& other, pb::Attempt* attempt) {
  if (other.shared_gpu()) attempt->set_shared_gpu(true);
  auto& kept = *attempt->mutable_packings();
  for (const pb::Packing& packing : other.packings()) {
    const auto is_same = [&](const pb::Packing& it) {
      return it.decided_at_ms() == packing.decided_at_ms() && it.seeds() == packing.seeds() &&
             it.cause() == packing.cause();
    };
    if (kept.size() < kMostPackingsKept && std::ranges::none_of(kept, is_same)) {
      *kept.Add() = packing;
    }
  }
  std::stable_sort(kept.pointer_begin(), kept.pointer_end(), [](const auto* a, const auto* b) {
    return a->decided_at_ms() < b->decided_at_ms();
  });
}

void ShareOutCards(google::protobuf::RepeatedPtrField<pb::Holder>* holders) {
  std::map<std::string, std::vector<pb::Resources*>> by_card;
  for (pb::Holder& holder : *holders) {
    if (!IsPacked(holder.resources()) || holder.gpus().empty()) continue;
    by_card[holder.gpus(0)].push_back(holder.mutable_resources());
  }
  for (const auto& [card, sharers] : by_card) {
    int64_t millis_left = kWholeGpu;
    int64_t sharers_left = std::ssize(sharers);
    for (pb::Resources* share : sharers) {
      share->set_gpu_millis(millis_left / sharers_left--);
      millis_left -= share->gpu_millis();
    }
  }
}

std::string DescribePacking(const pb::Packing& packing) {
  return absl::StrCat("GPU ", Printable(packing.gpu()), " may hold ",
                      Count(packing.seeds(), "seed"), ": ", DescribePackingCause(packing));
}

}  // namespace seedbed
