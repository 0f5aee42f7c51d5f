#include "cli/experiments/bench/setup.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/experiments/python.h"
#include "common/base/units.h"
#include "common/base/version.h"

namespace seedbed {

absl::string_view VersionsScript();

namespace bench {
namespace {

constexpr int64_t kVersionsTimeoutMs = 60'000;

std::string DescribeHardware(const pb::Machine& machine) {
  std::map<std::string, int> cards;
  for (const pb::Gpu& gpu : machine.gpus()) {
    std::string card = gpu.model().empty() ? "GPU" : gpu.model();
    if (gpu.memory_bytes() > 0) absl::StrAppend(&card, " (", FormatBytes(gpu.memory_bytes()), ")");
    ++cards[card];
  }
  std::string text = absl::StrCat(machine.name(), ": ", FormatMillis(machine.cpu_millis()),
                                  " CPUs, ", FormatBytes(machine.memory_bytes()));
  for (const auto& [card, count] : cards) absl::StrAppend(&text, ", ", count, " x ", card);
  return text;
}

// There are several only if one was lost, or a repeat spans them.
std::string DescribeWorkersUsed(const pb::Run& run, const std::vector<pb::Machine>& machines) {
  std::set<std::string> names;
  for (const pb::Task& task : run.tasks()) {
    for (const pb::Attempt& attempt : task.attempts()) {
      names.insert(attempt.worker());
      names.insert(attempt.workers().begin(), attempt.workers().end());
    }
  }
  return absl::StrJoin(names, "; ", [&](std::string* out, const std::string& name) {
    const auto machine = std::ranges::find(machines, name, &pb::Machine::name);
    *out += machine == machines.end() ? name : DescribeHardware(*machine);
  });
}

}  // namespace

Json DescribeSetup(const pb::Run& run, const std::vector<pb::Machine>& machines,
                   const std::string& python) {
  Json setup;
  setup.Set("date",
            absl::FormatTime("%Y-%m-%d %H:%M:%S %Z", absl::FromUnixMillis(run.created_at_ms()),
                             absl::LocalTimeZone()));
  setup.Set("hardware", DescribeWorkersUsed(run, machines));
  const Json versions =
      AskPython(python, VersionsScript(), Json(), kVersionsTimeoutMs).value_or(Json());
  for (const auto& [name, version] : versions.as_object()) setup.Set(name, version);
  setup.Set("seedbed", Version());
  return setup;
}

}  // namespace bench
}  // namespace seedbed
