// A temporary folder in which a test runs the real program, and waiting for what it does.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/os/environment.h"
#include "common/os/subprocess.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#define ASSERT_OK(expression) ASSERT_EQ(expression, absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ(expression, absl::OkStatus())

namespace seedbed {

void PrintTo(const Json& json, std::ostream* out);
std::ostream& operator<<(std::ostream& out, const ProcessResult& result);

// The seedbed program under test, and a file of the checkout.
std::string SeedbedPath();
std::string SourcePath(const std::string& relative);

// Whether `condition` came true within a minute.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition);

// Whether that process exists and is no zombie.
bool IsAlive(pid_t pid);
// Of one that exists.
pid_t ParentOf(pid_t pid);

// Both print the whole ProcessResult when it does not match.
MATCHER_P(ExitsWith, status, "") { return arg.exit_code == status; }
MATCHER_P2(ExitsSaying, status, text, "") {
  return arg.exit_code == status && arg.err.find(text) != std::string::npos;
}

// Fails the test on text that is not JSON.
Json ParseJson(const std::string& text);

// A process in the background, with its output in files. Killed, if it still runs, when destroyed.
class Process {
 public:
  Process(const ProcessSpec& spec, std::string output_stem);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  // What it has written so far.
  std::string Out() const;
  std::string Err() const;
  // Fails the test if it has not ended within five minutes.
  ProcessResult Wait();

 private:
  const std::string output_stem_;
  pid_t pid_ = 0;
  bool reaped_ = false;
};

// Paths are relative to the folder, which is also the working directory of what runs here. Its
// environment has a private SEEDBED_HOME and GPU lock folder, and no GPU, Slurm or proxy variables.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  // Kills the processes that were started here and remain.
  ~Sandbox();

  std::string Path(const std::string& relative = "") const;
  // Makes missing folders. A file that starts with "#!" is executable.
  void Write(const std::string& relative, const std::string& content) const;
  // Empty if there is no such file.
  std::string Read(const std::string& relative) const;
  Json ReadJson(const std::string& relative) const { return ParseJson(Read(relative)); }
  bool Has(const std::string& relative) const;

  void SetEnv(const std::string& name, const std::string& value);
  const Environment& environment() const { return environment_; }

  // Run `seedbed ARGS...`.
  ProcessResult Seedbed(std::vector<std::string> args) { return Start(std::move(args))->Wait(); }
  std::unique_ptr<Process> Start(std::vector<std::string> args);
  // Run any program.
  ProcessResult Run(std::vector<std::string> args) { return StartProgram(std::move(args))->Wait(); }
  std::unique_ptr<Process> StartProgram(std::vector<std::string> args);

  // Every live process that descends from one started here, whatever its parent now is.
  std::vector<pid_t> Processes() const;

 private:
  std::string root_;
  Environment environment_;
  int started_ = 0;
};

}  // namespace seedbed
