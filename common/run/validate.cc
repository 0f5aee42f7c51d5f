#include "common/run/validate.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/run/packing.h"
#include "common/run/resources.h"
#include "common/run/sources.h"

namespace seedbed {
namespace {

bool IsSound(const pb::Resources& need) {
  constexpr int64_t kMostOfAnything = 1'000'000'000'000'000;
  const auto [least, most] = std::minmax(
      {need.cpu_millis(), need.gpu_millis(), need.memory_bytes(), need.gpu_memory_bytes()});
  return least >= 0 && most <= kMostOfAnything && IsGpuAmount(need.gpu_millis()) &&
         (!IsPacked(need) || need.gpu_millis() == kWholeGpu);
}

// A program that knows only format 1 would take this rule for another, and say nothing.
bool HasLaterStoppingRule(const pb::RunSpec& spec) {
  const pb::StoppingRule& rule = spec.stopping_rule();
  return rule.until_best() || (rule.until_decided() && (spec.paired() || rule.test() == "ranks"));
}

}  // namespace

int FormatOf(const pb::RunSpec& spec) {
  const auto came_later = [](const pb::Variant& variant) { return variant.first_batch() > 0; };
  const bool needs_two = std::ranges::any_of(spec.variants(), came_later) ||
                         !spec.sources().empty() || NeedsLaterWorker(spec) ||
                         HasLaterStoppingRule(spec);
  return needs_two ? 2 : 1;
}

absl::Status ValidateSpec(const pb::RunSpec& spec) {
  if (spec.format_version() > kRunFormat) {
    return Invalid("the run was planned by a newer seedbed than the coordinator; upgrade that");
  }
  const std::string& id = spec.id();
  if (id.empty() || id.size() > 64 || !std::all_of(id.begin(), id.end(), absl::ascii_isalnum)) {
    return Invalid("a run's id must be 1 to 64 letters and digits");
  }
  if (!absl::StartsWith(spec.dir(), "/")) return Invalid("a run's directory must be absolute");
  for (const pb::Variant& variant : spec.variants()) {
    if (variant.train().args().empty() ||
        (variant.has_monitor() && variant.monitor().args().empty())) {
      return Invalid("variant '", variant.name(), "' has an empty command");
    }
    if (!IsSound(variant.resources()) || !IsSound(variant.monitor_resources()) ||
        variant.monitor_resources().gpu_millis() != 0) {
      return Invalid("variant '", variant.name(), "' asks for resources that cannot be counted");
    }
    if (variant.first_batch() < 0 || variant.first_batch() >= std::max(spec.batches_size(), 1)) {
      return Invalid("variant '", variant.name(), "' comes with a batch that the run lacks");
    }
  }
  for (const pb::Batch& batch : spec.batches()) {
    for (const int variant : batch.variants()) {
      if (variant < 0 || variant >= spec.variants_size())
        return Invalid("there is no variant ", variant);
    }
  }
  for (const pb::SourceRun& source : spec.sources()) {
    if (source.id() == id) return Invalid("a run cannot wait for itself");
    if (!absl::StartsWith(source.dir(), "/"))
      return Invalid("a source's directory must be absolute");
  }
  const int64_t seeds = CountSeeds(spec);
  const bool seeds_follow = EachSource(spec) != nullptr && EachSource(spec)->awaited();
  if ((seeds == 0 && !seeds_follow) || seeds > kMaxTasks)
    return Invalid("a run must have 1 to ", kMaxTasks, " seeds");
  if (spec.placement().single_node() && spec.placement().nodes() > 1) {
    return Invalid("--single-node and --nodes contradict each other; drop one");
  }
  return absl::OkStatus();
}

}  // namespace seedbed
