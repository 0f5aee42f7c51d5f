#include "tests/coordinator/drivers/real_slurm.h"

#include <sched.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {

void StartSlurmCluster(Sandbox* box, std::unique_ptr<Process>* cluster) {
  if (geteuid() != 0 || unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0) {
    GTEST_SKIP() << "a Slurm cluster needs root, and namespaces of its own";
  }
  if (!Exists("/usr/sbin/slurmctld")) GTEST_SKIP() << "Slurm is not installed";
  const std::string host = "localhost";
  ASSERT_EQ(sethostname(host.data(), host.size()), 0);
  *cluster =
      box->StartProgram({"unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                         SourcePath("tests/coordinator/drivers/cluster.sh"), box->Path("slurm")});
  ASSERT_TRUE(Eventually([&] { return box->Has("slurm/ready"); }))
      << (*cluster)->Err() << box->Read("slurm/slurmctld.log") << box->Read("slurm/slurmd-n1.log");
  box->SetEnv("SLURM_CONF", box->Path("slurm/slurm.conf"));
}

void RealSlurm::Trainer(const std::string& body) const {
  box_.Write("train.sh", R"(#!/bin/sh
seed=$1 dir=$2
shift 2
ready() { touch "$dir/ready-$SEEDBED_ATTEMPT"; }
await() { until [ -e "$1" ]; do sleep 0.1; done; }
)" + body + "\n");
}

bool RealSlurm::Ready(int index, int attempt) const {
  return Eventually(
      [&] { return box_.Has(absl::StrCat("run/train_", index, "/ready-", attempt)); });
}

std::vector<std::string> RealSlurm::RunArgs(const std::string& flags) {
  return ShellSplit("run --run-dir run " + flags + " -- ./train.sh {seed} {dir}").value();
}

std::unique_ptr<Process> RealSlurm::StartCoordinator() {
  std::unique_ptr<Process> coordinator = box_.Start({"coordinator"});
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(coordinator->Err(), "is listening"); }));
  return coordinator;
}

std::vector<std::string> RealSlurm::Jobs(const std::string& format, bool all) {
  std::vector<std::string> args = {"squeue", "--noheader", "--sort=i", "--format=" + format};
  if (all) args.emplace_back("--states=all");
  const ProcessResult listed = box_.Run(args);
  EXPECT_EQ(listed.exit_code, 0) << listed;
  return absl::StrSplit(listed.out, '\n', absl::SkipEmpty());
}

bool RealSlurm::WaitsFor(const std::string& text) const {
  return Eventually([&] {
    return box_.Has("run/run.json") && absl::StrContains(Record()["waiting_for"].as_string(), text);
  });
}

std::string RealSlurm::Outcomes(int index) const {
  std::string outcomes;
  const Json attempts = Attempts(index);
  for (const Json& attempt : attempts.as_array()) {
    absl::StrAppend(&outcomes, outcomes.empty() ? "" : " ", attempt["outcome"].as_string());
  }
  return outcomes;
}

}  // namespace seedbed
