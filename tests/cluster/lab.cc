#include "tests/cluster/lab.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

std::vector<std::string> operator+(std::vector<std::string> first,
                                   const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Lab::Lab() {
  box_.Write("train.sh", "#!/bin/sh\necho $$ >> starts.$1\nuntil [ -e go ]; do sleep 0.05; done\n");
}

std::unique_ptr<Process> Lab::Start(const Words& args) {
  return box_.StartProgram(Words{program_} + args);
}

void Lab::StartCoordinator(const Words& flags, Words prefix) {
  coordinator_ = box_.StartProgram(
      std::move(prefix) + Words{program_, "coordinator", "--listen", "127.0.0.1:0"} + flags);
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(coordinator_->Err(), "is listening"); }))
      << coordinator_->Err();
}

std::unique_ptr<Process> Lab::SpawnWorker(const std::string& name, const Words& flags,
                                          Words prefix) {
  return box_.StartProgram(std::move(prefix) +
                           Words{program_, "worker", "--name", name, "--gpus", "0"} + flags);
}

void Lab::StartWorker(const std::string& name, const Words& flags, Words prefix) {
  const size_t seen = coordinator_->Err().size();
  workers_[name] = SpawnWorker(name, flags, std::move(prefix));
  ASSERT_TRUE(Eventually([&] {
    return absl::StrContains(coordinator_->Err().substr(seen), "worker " + name + " joined");
  })) << workers_[name]->Err();
}

void Lab::Kill(std::unique_ptr<Process>& process) { process.reset(); }

Lab::Words Lab::RunArgs(const Words& flags) {
  return Words{"run", "--run-dir", "run"} + flags + Words{"--", "./train.sh", "{index}", "{seed}"};
}

std::unique_ptr<Process> Lab::StartRun(const Words& flags, int running) {
  std::unique_ptr<Process> run = Start(RunArgs(flags));
  EXPECT_TRUE(Eventually([&] { return box_.Has("run/run.json"); })) << run->Err();
  for (int index = 0; index < running; ++index) {
    EXPECT_TRUE(Eventually([&] { return !Starts(index).empty(); })) << run->Err();
  }
  return run;
}

std::vector<pid_t> Lab::Starts(int index) const {
  std::vector<pid_t> pids;
  for (const absl::string_view line :
       absl::StrSplit(box_.Read(absl::StrCat("starts.", index)), '\n')) {
    if (pid_t pid = 0; absl::SimpleAtoi(line, &pid)) pids.push_back(pid);
  }
  return pids;
}

void Lab::ExpectUndisturbed(Process& run, int seeds) {
  EXPECT_TRUE(IsAlive(Starts(0).at(0)));
  LetSeedsFinish();
  ASSERT_THAT(run.Wait(), ExitsSaying(0, ""));
  for (int index = 0; index < seeds; ++index) {
    const Json attempts = Record()["tasks"].at(index)["attempts"];
    EXPECT_EQ(attempts.as_array().size(), 1) << attempts.Dump();
    EXPECT_THAT(Starts(index), ::testing::ElementsAre(attempts.at(0)["pid"].as_int()));
  }
}

std::string Lab::WorkerState(const std::string& name) {
  const Json pool = Json::Parse(box_.Seedbed({"workers", "--json"}).out).value_or(Json());
  for (const Json& worker : pool["workers"].as_array()) {
    if (worker["name"].as_string() == name) return worker["state"].as_string();
  }
  return "";
}

std::string Lab::Home(const std::string& name) const {
  return JoinPath(GetEnv(box_.environment(), "SEEDBED_HOME").value_or(""), name);
}

}  // namespace seedbed
