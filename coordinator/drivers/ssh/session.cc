#include "coordinator/drivers/ssh/session.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/code/digest.h"
#include "common/os/file_system.h"
#include "common/os/files.h"
#include "common/os/program.h"
#include "common/os/subprocess.h"
#include "common/os/unix_socket.h"

namespace seedbed {

absl::string_view SshGreetingScript();

namespace ssh {
namespace {

constexpr int kPollMs = 100;
// For ssh to say why the link has closed.
constexpr int64_t kLastWordsMs = 500;
constexpr size_t kMostErrorBytes = 4096;
constexpr size_t kMostLineBytes = 1 << 20;
constexpr int64_t kBlockBytes = 1 << 20;

// As `uname -sm` says it.
std::string ThisSystem() {
  utsname names = {};
  uname(&names);
  return absl::StrCat(names.sysname, " ", names.machine);
}

// A banner comes before them.
std::string LastErrorLines(const std::string& text) {
  constexpr int64_t kLines = 3;
  std::vector<std::string> lines =
      absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  lines.erase(lines.begin(), lines.end() - std::min(kLines, std::ssize(lines)));
  return Printable(absl::StrJoin(lines, " / "));
}

}  // namespace

std::string WorkerNameOf(const std::string& host) {
  return absl::StrReplaceAll(host, {{"/", "_"}});
}

std::string OwnIdentity() { return absl::StrCat(HostName(), " ", BootId()); }

absl::StatusOr<Session> Session::Open(const std::string& host, Questions questions,
                                      const GiveUp& give_up) {
  Session session;
  session.host_ = host;
  session.mark_ = RandomId(16);
  RETURN_IF_ERROR(session.Start(questions));
  RETURN_IF_ERROR(session.Greet(give_up));
  return session;
}

absl::Status Session::Start(Questions questions) {
  absl::StatusOr<std::vector<std::string>> command = ShellSplit(GetEnv("SEEDBED_SSH").value_or(""));
  RETURN_IF_ERROR(Annotate(command.status(), "SEEDBED_SSH"));
  if (command->empty()) command->emplace_back("ssh");
  // Else ssh would try empty passwords, which count as failed logins.
  if (questions == Questions::kNone) command->insert(command->end(), {"-o", "BatchMode=yes"});
  // Any login shell can start `sh`. A terminal over there would garble the link.
  command->insert(command->end(), {"-T", host_, "sh"});
  ASSIGN_OR_RETURN(auto link, SocketPair(SOCK_STREAM));
  ASSIGN_OR_RETURN(auto errors, SocketPair(SOCK_STREAM));
  ASSIGN_OR_RETURN(pid_,
                   Spawn({*command}, link.second.get(), link.second.get(), errors.second.get()));
  link_ = std::move(link.first);
  errors_ = std::move(errors.first);
  return absl::OkStatus();
}

absl::Status Session::Greet(const GiveUp& give_up) {
  static const std::string digest = DigestOfFile(OwnProgram()).value_or(RandomId());
  const std::string bytes = absl::StrCat(FileSystem::Real().StampOf(OwnProgram()).bytes);
  const std::vector<std::string> call = {"greet", mark_, ThisSystem(), digest, bytes};
  RETURN_IF_ERROR(Write(absl::StrCat(SshGreetingScript(), ShellJoin(call), "\n"), give_up));
  ASSIGN_OR_RETURN(const Answer hello, ReadAnswer(give_up));
  identity_ = hello.rest;
  // What was said until the login is no reason for what goes wrong after it.
  ReadErrors();
  last_words_.clear();
  loan_.reset();

  absl::StatusOr<Answer> answer = ReadAnswer(give_up);
  if (answer.ok() && answer->word == "foreign") {
    End("").IgnoreError();
    return Invalid("it is ", Printable(answer->rest), ", and this seedbed is for ", ThisSystem(),
                   "; build one there, and join it to a cluster with 'seedbed worker --workspace'");
  }
  if (answer.ok() && answer->word == "lacking") {
    const absl::Status sent = SendProgram(give_up);
    answer = sent.ok() ? ReadAnswer(give_up) : sent;
  }
  if (!answer.ok()) {
    return absl::UnavailableError(
        absl::StrCat("seedbed could not be started there: ", answer.status().message(),
                     "; SEEDBED_WORKSPACE in that machine's environment gives it another folder"));
  }
  std::string description;
  if (!absl::Base64Unescape(answer->rest, &description) || !machine_.ParseFromString(description)) {
    return End("its answer is garbled");
  }
  machine_.set_name(WorkerNameOf(host_));
  machine_.set_guest(true);
  return absl::OkStatus();
}

absl::Status Session::SendProgram(const GiveUp& give_up) {
  ASSIGN_OR_RETURN(const auto program, FileSystem::Real().Open(OwnProgram()));
  const int64_t bytes = program->stamp().bytes;
  Waiting waiting("the program's megabytes to be copied to", host_);
  for (int64_t offset = 0; offset < bytes; offset += kBlockBytes) {
    std::string block;
    RETURN_IF_ERROR(program->Read(offset, kBlockBytes, &block));
    RETURN_IF_ERROR(Write(block, give_up));
    waiting.Advance((bytes + kBlockBytes - 1) / kBlockBytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<Fd> Session::Invite(const pb::Invitation& invitation, const GiveUp& give_up) {
  RETURN_IF_ERROR(Write(absl::Base64Escape(invitation.SerializeAsString()) + "\n", give_up));
  RETURN_IF_ERROR(ReadAnswer(give_up).status());
  Fd copy(fcntl(link_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) return End("this process has too many open files");
  return copy;
}

absl::Status Session::AwaitEnd(const GiveUp& give_up) {
  RETURN_IF_ERROR(Await(POLLRDHUP, give_up));
  return End("the connection was lost");
}

absl::Status Session::Write(absl::string_view data, const GiveUp& give_up) {
  while (!data.empty()) {
    RETURN_IF_ERROR(Await(POLLOUT, give_up));
    const ssize_t count = send(link_.get(), data.data(), data.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) return End("the connection was closed");
    data.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return absl::OkStatus();
}

// A byte at a time, since what follows the last answer is gRPC's.
absl::StatusOr<Session::Answer> Session::ReadAnswer(const GiveUp& give_up) {
  for (std::string line; line.size() < kMostLineBytes;) {
    char byte = 0;
    const ssize_t count = recv(link_.get(), &byte, 1, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      RETURN_IF_ERROR(Await(POLLIN, give_up));
    } else if (count != 1) {
      return End("the connection was closed");
    } else if (byte != '\n') {
      line += byte;
    } else if (std::vector<std::string> words =
                   absl::StrSplit(std::exchange(line, ""), absl::MaxSplits(' ', 2));
               words[0] == mark_) {
      words.resize(3);
      return Answer{words[1], words[2]};
    }
  }
  return End("its login prints without end");
}

absl::Status Session::Await(short events, const GiveUp& give_up) {
  for (int64_t since_ms = SteadyMs();;) {
    pollfd watched[] = {{link_.get(), events, 0}, {errors_.get(), POLLIN, 0}};
    poll(watched, 2, kPollMs);
    ReadErrors();
    if (watched[0].revents != 0) return absl::OkStatus();
    RETURN_IF_ERROR(LendTerminalIfAsked());
    // A person may take any time over a password.
    if (loan_ != nullptr) since_ms = SteadyMs();
    if (give_up(SteadyMs() - since_ms)) return End("it does not answer");
  }
}

void Session::ReadErrors() {
  if (!errors_) return;
  char buffer[kMostErrorBytes];
  const ssize_t count = recv(errors_.get(), buffer, sizeof(buffer), MSG_DONTWAIT);
  if (count == 0) errors_.Reset();
  if (count <= 0) return;
  const absl::string_view words(buffer, count);
  // Such as that the password was wrong.
  if (loan_ != nullptr) WriteAll(loan_->terminal(), words, "").IgnoreError();
  absl::StrAppend(&last_words_, words);
  last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), kMostErrorBytes));
}

absl::Status Session::LendTerminalIfAsked() {
  siginfo_t stopped = {};
  if (waitid(P_PID, pid_, &stopped, WSTOPPED | WNOHANG) != 0 || stopped.si_pid == 0 ||
      stopped.si_status == SIGSTOP) {
    return absl::OkStatus();
  }
  if (loan_ == nullptr) loan_ = TerminalLoan::To(pid_);
  if (loan_ == nullptr) return End("ssh has a question, and seedbed is not in the foreground");
  kill(-pid_, SIGCONT);
  return absl::OkStatus();
}

absl::Status Session::End(const std::string& otherwise) {
  shutdown(link_.get(), SHUT_RDWR);
  for (const int64_t deadline_ms = SteadyMs() + kLastWordsMs;
       errors_ && SteadyMs() < deadline_ms;) {
    pollfd watched = {errors_.get(), POLLIN, 0};
    poll(&watched, 1, MsUntil(deadline_ms));
    ReadErrors();
  }
  // A parent's ssh may have been reaped by now, so its id is trusted only while it is heard.
  siginfo_t ignored;
  const bool is_child = waitid(P_PID, pid_, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (is_child || errors_) kill(-pid_, SIGKILL);
  int status = 0;
  if (is_child) waitpid(pid_, &status, 0);
  const bool had_terminal = std::exchange(loan_, nullptr) != nullptr;
  // A Ctrl-C at its prompt was meant for the whole command.
  if (had_terminal && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) kill(getpid(), SIGINT);
  const std::string words = LastErrorLines(last_words_);
  return absl::UnavailableError(words.empty() ? otherwise : words);
}

}  // namespace ssh
}  // namespace seedbed
