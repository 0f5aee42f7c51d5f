// A fixture with machines that have a real sshd, no network, and no sight of the project.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/sandbox.h"

namespace seedbed {

class SshLab : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // Skips without root or an sshd.
  void SetUp() override;

  // See host.sh and line.py, through which `line` sends its connections.
  void Boot(const std::string& host, const std::string& line = "--delay 0",
            bool sees_project = false);
  void PowerOff(const std::string& host);
  void Unplug(const std::string& host) const { box_.Write(Lab(host + "/down"), ""); }
  void PlugIn(const std::string& host) const;
  ProcessResult On(const std::string& host, const std::string& script);
  // All that its line has carried: "sent" or "received".
  int64_t Carried(const std::string& host, const std::string& way) const;

  // A path in the one folder that all machines see.
  std::string Lab(const std::string& relative = "") const;

  // Writes train.sh. In `body`, $seed, $dir and $host are set, and `mark NAME` and `await NAME`
  // make and wait for a file in the lab.
  void Trainer(const std::string& body) const;
  void Mark(const std::string& name) const { box_.Write(Lab(name), ""); }
  [[nodiscard]] bool Marked(const std::string& name) const;

  // `seedbed run`, with `flags` as a shell would split them, of that trainer into run/.
  static Words RunArgs(const std::string& flags);
  ProcessResult Run(const std::string& flags) { return box_.Seedbed(RunArgs(flags)); }
  std::unique_ptr<Process> Start(const std::string& flags) { return box_.Start(RunArgs(flags)); }

  Json Record() const { return box_.ReadJson("run/run.json"); }
  // As "a:lost b:succeeded".
  std::string Attempts(int index) const;
  // Whether the live run comes to wait for something with those words in it.
  [[nodiscard]] bool ComesToWaitFor(const std::string& words);
  // Whether that file of the sandbox comes to hold just that.
  [[nodiscard]] bool ComesToHold(const std::string& path, const std::string& content) const;

  // No process of seedbed's or of a seed, and no file but its caches.
  void ExpectNothingLeftOn(const std::string& host);

  Sandbox box_;
  std::map<std::string, std::unique_ptr<Process>> hosts_;
};

}  // namespace seedbed
