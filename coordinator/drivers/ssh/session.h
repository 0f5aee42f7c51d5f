#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/run/roster.h"
#include "coordinator/drivers/ssh/terminal_loan.h"
#include "seedbed/v1/home.pb.h"
#include "seedbed/v1/record.pb.h"

namespace seedbed::ssh {

// In --ssh, this machine.
inline constexpr char kLocalHost[] = "local";

// The name of that host's worker.
std::string WorkerNameOf(const std::string& host);

// What Session::identity would be for this machine.
std::string OwnIdentity();

// One run of the user's `ssh`, with `seedbed tunnel` at its other end. Until the invitation is
// accepted they speak in lines, of which the host's start with a random mark, so that whatever else
// a login prints is passed over. A forked child may take it over. Not thread-safe.
class Session {
 public:
  // Is asked often during a wait, with how long the host has been silent. True ends the wait.
  using GiveUp = std::function<bool(int64_t silent_ms)>;

  // Whether ssh may ask for a password, or about a host key.
  enum class Questions : bool { kNone, kOnTerminal };

  // Connects, and copies the program there if need be. kUnavailable, with ssh's own words, if the
  // host cannot be reached.
  static absl::StatusOr<Session> Open(const std::string& host, Questions questions,
                                      const GiveUp& give_up);

  const std::string& host() const { return host_; }
  // The same for two names of one machine.
  const std::string& identity() const { return identity_; }
  // As the host described itself.
  const pb::Machine& machine() const { return machine_; }
  std::vector<int> descriptors() const { return {link_.get(), errors_.get()}; }

  // Returns a socket that leads to the host's worker, which is started if need be.
  absl::StatusOr<Fd> Invite(const pb::Invitation& invitation, const GiveUp& give_up);
  // Waits until either end has shut that socket, ends ssh, and returns why it is over.
  absl::Status AwaitEnd(const GiveUp& give_up);

 private:
  struct Answer {
    std::string word;
    std::string rest;
  };

  Session() = default;

  absl::Status Start(Questions questions);
  absl::Status Greet(const GiveUp& give_up);
  absl::Status SendProgram(const GiveUp& give_up);
  absl::Status Write(absl::string_view data, const GiveUp& give_up);
  absl::StatusOr<Answer> ReadAnswer(const GiveUp& give_up);
  // Waits for those events of poll on the link. An error ends ssh.
  absl::Status Await(short events, const GiveUp& give_up);
  void ReadErrors();
  absl::Status LendTerminalIfAsked();
  // Ends ssh, and gives its last words, or else `otherwise`.
  absl::Status End(const std::string& otherwise);

  std::string host_;
  std::string identity_;
  std::string mark_;
  pid_t pid_ = 0;
  // ssh's standard input and output, and its standard error with the end of what came there.
  Fd link_;
  Fd errors_;
  std::string last_words_;
  std::unique_ptr<TerminalLoan> loan_;
  pb::Machine machine_;
};

}  // namespace seedbed::ssh
