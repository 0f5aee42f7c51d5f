#include "tests/support/sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// Inherited by all that runs in a sandbox; its value tells one sandbox from another.
constexpr char kSandboxVariable[] = "TEST_SANDBOX";

#if defined(__SANITIZE_THREAD__)
bool HasHandler(pid_t pid, int signal) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or("");
  const std::string label = "SigCgt:\t";
  const size_t at = status.find(label);
  uint64_t caught = 0;
  return at != std::string::npos &&
         absl::SimpleHexAtoi(status.substr(at + label.size(), 16), &caught) &&
         (caught >> (signal - 1) & 1) != 0;
}
#endif

bool TrueWithin(std::chrono::minutes limit, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (int pause_ms = 1; !condition(); pause_ms = std::min(pause_ms + 1, 25)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
  }
  return true;
}

}  // namespace

void PrintTo(const Json& json, std::ostream* out) { *out << json.Dump({.allow_nan = true}); }

std::ostream& operator<<(std::ostream& out, const ProcessResult& result) {
  return out << "exit " << result.exit_code << "\nstdout:\n"
             << result.out << "\nstderr:\n"
             << result.err;
}

std::string SeedbedPath() { return JoinPath(DirName(ExecutablePath()), "seedbed"); }

std::string SourcePath(const std::string& relative) {
  return JoinPath(DirName(ExecutablePath()), "source", relative);
}

bool Eventually(const std::function<bool()>& condition) {
  return TrueWithin(std::chrono::minutes(1), condition);
}

bool IsAlive(pid_t pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  return !stat.empty() && stat[stat.rfind(')') + 2] != 'Z';
}

pid_t ParentOf(pid_t pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value();
  return std::stoi(stat.substr(stat.rfind(')') + 4));
}

Json ParseJson(const std::string& text) {
  const absl::StatusOr<Json> json = Json::Parse(text);
  EXPECT_OK(json.status()) << text;
  return json.value_or(Json());
}

Process::Process(const ProcessSpec& spec, std::string output_stem)
    : output_stem_(std::move(output_stem)) {
  const Fd out = OpenFile(output_stem_ + ".out", O_WRONLY | O_CREAT | O_APPEND).value();
  const Fd err = OpenFile(output_stem_ + ".err", O_WRONLY | O_CREAT | O_APPEND).value();
  pid_ = Spawn(spec, -1, out.get(), err.get()).value();
}

Process::~Process() {
  if (reaped_) return;
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int signal) const {
  if (reaped_) return;
#if defined(__SANITIZE_THREAD__)
  // TSan puts a handler off until its thread next calls libc, which an idle one of gRPC's never
  // does.
  if (HasHandler(pid_, signal) && tgkill(pid_, pid_, signal) == 0) return;
#endif
  kill(pid_, signal);
}

std::string Process::Out() const { return ReadFile(output_stem_ + ".out").value_or(""); }

std::string Process::Err() const { return ReadFile(output_stem_ + ".err").value_or(""); }

ProcessResult Process::Wait() {
  int status = 0;
  reaped_ =
      TrueWithin(std::chrono::minutes(5), [&] { return waitpid(pid_, &status, WNOHANG) == pid_; });
  EXPECT_TRUE(reaped_) << "the process did not end:\n" << Err();
  return {reaped_ ? ShellExitCode(status) : -1, Out(), Err()};
}

Sandbox::Sandbox() : root_("/tmp/seedbed-test-XXXXXX"), environment_(CurrentEnvironment()) {
  if (mkdtemp(root_.data()) == nullptr) std::abort();
  EXPECT_OK(MakeDirectories(Path()));
  std::erase_if(environment_, [](const std::string& entry) {
    for (const char* prefix : {"SEEDBED_", "SLURM", "CUDA_", "OMP_", "WANDB_", "HF_", "GIT_"}) {
      if (absl::StartsWith(entry, prefix)) return true;
    }
    return absl::EndsWithIgnoreCase(entry.substr(0, entry.find('=')), "_proxy");
  });
  SetEnv(kSandboxVariable, root_);
  SetEnv("SEEDBED_HOME", JoinPath(root_, "home"));
  SetEnv("SEEDBED_LOCK_DIR", root_);
  SetEnv("TMPDIR", root_);
}

Sandbox::~Sandbox() {
  EXPECT_TRUE(Eventually([&] {
    const std::vector<pid_t> remaining = Processes();
    for (const pid_t pid : remaining) kill(pid, SIGKILL);
    return remaining.empty();
  }));
  RemoveTree(root_).IgnoreError();
}

std::string Sandbox::Path(const std::string& relative) const {
  return JoinPath(root_, "work", relative);
}

void Sandbox::Write(const std::string& relative, const std::string& content) const {
  const mode_t mode = absl::StartsWith(content, "#!") ? 0777 : 0666;
  ASSERT_OK(MakeDirectories(DirName(Path(relative))));
  ASSERT_OK(WriteFileAtomically(Path(relative), content, {.mode = mode}));
}

std::string Sandbox::Read(const std::string& relative) const {
  return ReadFile(Path(relative)).value_or("");
}

bool Sandbox::Has(const std::string& relative) const { return Exists(Path(relative)); }

void Sandbox::SetEnv(const std::string& name, const std::string& value) {
  seedbed::SetEnv(&environment_, name, value);
}

std::unique_ptr<Process> Sandbox::Start(std::vector<std::string> args) {
  args.insert(args.begin(), SeedbedPath());
  return StartProgram(std::move(args));
}

std::unique_ptr<Process> Sandbox::StartProgram(std::vector<std::string> args) {
  return std::make_unique<Process>(ProcessSpec{std::move(args), environment_, Path()},
                                   absl::StrCat(root_, "/process-", ++started_));
}

std::vector<pid_t> Sandbox::Processes() const {
  const std::string mark = absl::StrCat(kSandboxVariable, "=", root_);
  const std::vector<std::string> names = ListDirectory("/proc").value();
  std::vector<pid_t> found;
  for (const std::string& name : names) {
    pid_t pid = 0;
    if (absl::SimpleAtoi(name, &pid) &&
        absl::StrContains(ReadFile("/proc/" + name + "/environ").value_or(""), mark)) {
      found.push_back(pid);
    }
  }
  return found;
}

}  // namespace seedbed
