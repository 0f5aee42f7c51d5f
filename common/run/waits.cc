#include "common/run/waits.h"

#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/messages.h"
#include "common/run/resources.h"
#include "common/run/sizing.h"

namespace seedbed {
namespace {

std::string DescribeBusy(const pb::Wait& wait, int nodes) {
  const pb::Resources& need = wait.has_wave() ? wait.wave() : wait.resources();
  std::string text = DescribeResources(need);
  if (nodes > 1) absl::StrAppend(&text, " on each of ", nodes, " workers");
  if (wait.has_wave())
    text += " on one worker, for " + Count(wait.wave_seeds(), "seed") + " at once";
  std::vector<std::string> amounts;
  const auto add = [&](int64_t (pb::Resources::*of)() const, auto format, const char* noun) {
    if ((need.*of)() == 0) return;
    amounts.push_back(format((wait.free().*of)()) + " of " + format((wait.capacity().*of)()) +
                      noun);
  };
  add(&pb::Resources::cpu_millis, FormatMillis, " CPUs");
  add(&pb::Resources::gpu_millis, FormatMillis, " GPUs");
  add(&pb::Resources::memory_bytes, FormatBytes, "");
  absl::StrAppend(&text, ": ", wait.worker(), " has ", absl::StrJoin(amounts, " and "), " free");
  if (wait.scattered()) text += ", but in pieces on several cards";
  for (const pb::Gpu& gpu : wait.blocked_gpus()) {
    absl::StrAppend(&text, "; GPU ", gpu.name(),
                    gpu.locked_by().empty() ? " has only " + FormatBytes(gpu.free_memory_bytes())
                                            : " is held by " + gpu.locked_by());
  }
  if (!wait.refusal().empty()) text += "; it refused: " + wait.refusal();
  if (!wait.outranked_by().empty()) {
    absl::StrAppend(&text, "; run ", wait.outranked_by(), " goes first, as its --priority is ",
                    wait.higher_priority());
  } else if (!wait.reserved_for().empty()) {
    text += "; run " + wait.reserved_for() + " is first in line";
  }
  return text;
}

}  // namespace

std::string DescribeWait(const pb::Wait& wait, const pb::Placement& placement) {
  const int nodes = NodesOf(placement);
  const auto lacks_worker = [&](const auto&... why) {
    std::string text = nodes > 1 ? Count(nodes, "worker") : "a worker";
    absl::StrAppend(&text, " with ", DescribeResources(wait.resources()));
    for (const auto& [key, value] : std::map<std::string, std::string>(
             placement.required_labels().begin(), placement.required_labels().end())) {
      absl::StrAppend(&text, ", ", key, "=", value);
    }
    return absl::StrCat(text, ": ", why...);
  };
  switch (wait.cause()) {
    case pb::Wait::CAUSE_PAUSED:
      return "'seedbed resume', since the run is paused";
    case pb::Wait::CAUSE_UNCLEARED:
      return "the old files of a redone seed to be moved aside, once its monitor has stopped";
    case pb::Wait::CAUSE_MAX_PARALLEL:
      return absl::StrCat("a turn: --max-parallel is ", placement.max_parallel());
    case pb::Wait::CAUSE_PINNED:
      return absl::StrCat("worker ", wait.worker(), ", to which --single-node ties it");
    case pb::Wait::CAUSE_NONE_CONNECTED:
      return lacks_worker("no worker is connected");
    case pb::Wait::CAUSE_NONE_READY:
      return lacks_worker("every worker is draining or set aside");
    case pb::Wait::CAUSE_NONE_LABELLED:
      return lacks_worker("no ready worker has those labels");
    case pb::Wait::CAUSE_NEEDS_HOME:
      return lacks_worker(wait.worker(), " does not see the run directory, as seeds must under ",
                          "--each or without a --snapshot");
    case pb::Wait::CAUSE_OUTDATED:
      return lacks_worker(wait.worker(), " has an older seedbed, too old for a setting of this ",
                          "run, such as --activate or --chdir; upgrade it");
    case pb::Wait::CAUSE_WITHHELD:
      return lacks_worker(wait.worker(), " would do, but is draining or set aside");
    case pb::Wait::CAUSE_TOO_FEW:
      return lacks_worker("the pool has only ", wait.able_workers());
    case pb::Wait::CAUSE_TOO_SMALL:
      return lacks_worker("the largest, ", wait.worker(), ", has ",
                          DescribeResources(wait.capacity()), "; to fit it, ",
                          RemedyFor(WhatLacks(wait.resources(), wait.capacity())));
    default:
      return DescribeBusy(wait, nodes);
  }
}

std::string DescribeDoubt(const pb::Part& part) {
  if (part.doubt().outlives_revocation()) {
    return absl::StrCat(
        "it has been told to stop, but still writes to the run directory; end its processes on "
        "worker ",
        part.worker());
  }
  if (part.doubt().silent()) {
    return absl::StrCat("worker ", part.worker(), " is silent, and it is taken to run on there; ",
                        "it restarts elsewhere after --worker-timeout, if another has room, and ",
                        "'seedbed cancel --force' gives it up");
  }
  if (!part.report().hindrance().empty() && !IsFinal(part.report())) {
    return Printable(part.report().hindrance());
  }
  if (part.doubt().unseen().empty()) return "";
  return absl::StrCat("worker ", part.worker(),
                      " gives no word of it, and the coordinator cannot see the run directory (",
                      part.doubt().unseen(), "); if it no longer runs, 'seedbed workers forget ",
                      part.worker(), "' or 'seedbed cancel --force' gives it up");
}

}  // namespace seedbed
