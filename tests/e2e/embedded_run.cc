#include "tests/e2e/embedded_run.h"

#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {

void EmbeddedRun::Trainer(const std::string& body) const {
  box_.Write("train.sh", absl::StrCat("#!/bin/sh\nbox=", ShellQuote(box_.Path()), R"sh(
seed=$1 dir=$2
await() { until [ -e "$box/$1" ]; do sleep 0.02; done; }
mark() { : > "$box/$1"; }
ready() { mark "ready.$SEEDBED_INDEX"; }
strays() {
  (trap '' INT TERM HUP; setsid sleep 900 & echo $! >> "$box/strays")
  (trap '' INT TERM HUP; (sleep 900 & echo $! >> "$box/strays"))
  setsid sleep 900 & echo $! >> "$box/strays"
}
trap ': > "$dir/signalled"; exit 0' INT
)sh",
                                      body, "\n"));
}

std::vector<std::string> EmbeddedRun::RunArgs(const std::string& flags) {
  return absl::StrSplit(absl::StrCat("run --run-dir run --local-cpus 8 --local-gpus 0 ", flags,
                                     " -- ./train.sh {seed} {dir}"),
                        ' ', absl::SkipEmpty());
}

std::string EmbeddedRun::RunCommand(const std::string& flags) {
  return absl::StrCat(ShellQuote(SeedbedPath()), " ", ShellJoin(RunArgs(flags)));
}

bool EmbeddedRun::AllReady(int count) const {
  for (int index = 0; index < count; ++index) {
    if (!Eventually([&] { return box_.Has(absl::StrCat("ready.", index)); })) return false;
  }
  return true;
}

bool EmbeddedRun::RunBecomes(const std::string& state) const {
  return Eventually([&] { return box_.Has("run/run.json") && Record()["state"] == Json(state); });
}

std::string EmbeddedRun::Detach(const std::string& flags) {
  const ProcessResult result = Run("--detach " + flags);
  EXPECT_THAT(result, ExitsWith(0));
  return result.out.substr(0, result.out.find('\n'));
}

pid_t EmbeddedRun::HostPid() const {
  for (const pid_t pid : box_.Processes()) {
    if (ReadFile(absl::StrCat("/proc/", pid, "/comm")).value_or("") == "seedbed-host\n") return pid;
  }
  ADD_FAILURE() << "no host is alive";
  return std::numeric_limits<pid_t>::max();
}

std::string EmbeddedRun::States() const {
  const Json record = Record();
  std::string states;
  for (const Json& task : record["tasks"].as_array()) {
    if (task["kind"] != Json("train")) continue;
    absl::StrAppend(&states, states.empty() ? "" : " ", task["state"].as_string());
  }
  return states;
}

void EmbeddedRun::ExpectNothingLeft() const {
  const std::string strays = box_.Read("strays");
  EXPECT_NE(strays, "") << "the trainer started no strays";
  for (const absl::string_view line : absl::StrSplit(strays, '\n', absl::SkipEmpty())) {
    pid_t pid = 0;
    EXPECT_TRUE(absl::SimpleAtoi(line, &pid) && !IsAlive(pid)) << "stray " << line << " lives";
  }
  EXPECT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
}

}  // namespace seedbed
