#include "tests/ssh/ssh_lab.h"

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {

void SshLab::SetUp() {
  if (box_.Run({"unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true"})
          .exit_code != 0) {
    GTEST_SKIP() << "making namespaces takes root";
  }
  const std::optional<std::string> sshd = GetEnv("SEEDBED_TEST_SSHD");
  if (!sshd) GTEST_SKIP() << "there is no sshd, which ./dev unpacks";
  box_.SetEnv("SEEDBED_TEST_SSHD", *sshd);
  box_.SetEnv("SEEDBED_SSH", "ssh -F " + Lab("config"));
}

std::string SshLab::Lab(const std::string& relative) const {
  return JoinPath(DirName(box_.Path()), "lab", relative);
}

void SshLab::Boot(const std::string& host, const std::string& line, bool sees_project) {
  box_.Write(Lab(host + "/line"), line);
  Words boot = {SourcePath("tests/ssh/host.sh"), "boot", Lab(), host};
  if (!sees_project) boot.push_back(box_.Path());
  hosts_[host] = box_.StartProgram(boot);
  ASSERT_TRUE(Marked(host + "/up")) << hosts_[host]->Err();
}

void SshLab::PowerOff(const std::string& host) {
  Unplug(host);
  hosts_.erase(host);
}

void SshLab::PlugIn(const std::string& host) const { EXPECT_OK(RemoveTree(Lab(host + "/down"))); }

ProcessResult SshLab::On(const std::string& host, const std::string& script) {
  return box_.Run({SourcePath("tests/ssh/host.sh"), "enter", Lab(), host, "sh", "-ec",
                   absl::StrCat("cd ", Lab(host + "/home"), "; ", script)});
}

int64_t SshLab::Carried(const std::string& host, const std::string& way) const {
  int64_t bytes = 0;
  const Words counts = absl::StrSplit(box_.Read(Lab(JoinPath(host, way))), '\n', absl::SkipEmpty());
  for (const std::string& count : counts) bytes += std::stoll(count);
  return bytes;
}

void SshLab::Trainer(const std::string& body) const {
  box_.Write("train.sh",
             absl::StrCat("#!/bin/bash\nset -e\nseed=$1 dir=$2 host=$HOSTNAME lab=", Lab(), R"(
mark() { touch "$lab/$1"; }
await() { until [ -e "$lab/$1" ]; do sleep 0.02; done; }
)",
                          body, "\n"));
}

bool SshLab::Marked(const std::string& name) const {
  return Eventually([&] { return box_.Has(Lab(name)); });
}

SshLab::Words SshLab::RunArgs(const std::string& flags) {
  return ShellSplit(absl::StrCat("run --run-dir run ", flags, " -- ./train.sh {seed} {dir}"))
      .value();
}

std::string SshLab::Attempts(int index) const {
  const Json record = Record();
  std::string text;
  for (const Json& attempt : record["tasks"].at(index)["attempts"].as_array()) {
    absl::StrAppend(&text, text.empty() ? "" : " ", attempt["worker"].as_string(), ":",
                    attempt["outcome"].as_string());
  }
  return text;
}

bool SshLab::ComesToWaitFor(const std::string& words) {
  return Eventually([&] {
    const Json record = Json::Parse(box_.Read("run/run.json")).value_or(Json());
    return absl::StrContains(record["waiting_for"].as_string(), words);
  });
}

bool SshLab::ComesToHold(const std::string& path, const std::string& content) const {
  return Eventually([&] { return box_.Has(path) && box_.Read(path) == content; });
}

void SshLab::ExpectNothingLeftOn(const std::string& host) {
  EXPECT_EQ(
      On(host,
         "find .cache/seedbed -mindepth 2 -maxdepth 2 ! -path '*/code/*' ! -path '*/programs/*'")
          .out,
      "");
  std::string left;
  EXPECT_TRUE(Eventually([&] {
    left = On(host, "cat /proc/[0-9]*/comm 2>/dev/null | grep -e seedbed -e train.sh || true").out;
    return left.empty();
  })) << left;
}

}  // namespace seedbed
