#include "coordinator/drivers/ssh/driver.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/code/digest.h"
#include "common/rundir/layout.h"

namespace seedbed::ssh {
namespace {

constexpr int64_t kFirstRedialMs = 250;
constexpr int64_t kLongestRedialMs = 30'000;
// Many sites ban an address that keeps failing to log in.
constexpr int64_t kDeniedRedialMs = 300'000;
constexpr char kLoginRemedy[] =
    "; it is tried every 5m, with no questions: add your key to the agent, or open a ControlMaster";
constexpr int64_t kAnswerPatienceMs = 60'000;
constexpr std::chrono::seconds kDismissalPatience(10);

}  // namespace

Driver::Driver(Engine& engine, const pb::RunSpec& spec, std::vector<Session> sessions,
               std::function<void(Fd)> serve)
    : engine_(engine),
      serve_(std::move(serve)),
      give_up_([this](int64_t silent_ms) { return stopping_ || silent_ms > kAnswerPatienceMs; }) {
  invitation_.set_run_id(spec.id());
  // It has this server's token in it, so no copy of the directory has the same.
  invitation_.set_proof_path(EmbeddedAccessPath(spec.dir()));
  invitation_.set_proof_digest(DigestOfFile(invitation_.proof_path()).value_or(""));
  for (const std::string& host : spec.ssh().hosts()) {
    if (host == kLocalHost) continue;
    std::optional<Session> first;
    const auto given = std::ranges::find(sessions, host, &Session::host);
    if (given != sessions.end()) first = std::move(*given);
    threads_.emplace_back(&Driver::KeepInTouch, this, host, std::move(first));
  }
}

Driver::~Driver() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = dismissing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Driver::Dismiss() {
  engine_.Post(core::GuestsDismissed{});
  std::unique_lock lock(mutex_);
  dismissing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, kDismissalPatience, [&] { return guests_ == 0; });
}

void Driver::KeepInTouch(const std::string& host, std::optional<Session> first) {
  for (int64_t pause_ms = kFirstRedialMs;;
       pause_ms = std::min(pause_ms * 3 / 2, kLongestRedialMs)) {
    absl::StatusOr<Session> session =
        first ? *std::exchange(first, std::nullopt)
              : Session::Open(host, Session::Questions::kNone, give_up_);
    const int64_t opened_at_ms = SteadyMs();
    const absl::Status ended = session.ok() ? Serve(*session) : session.status();
    if (SteadyMs() - opened_at_ms > pause_ms) pause_ms = kFirstRedialMs;
    if (const std::lock_guard lock(mutex_); dismissing_) return;
    // ssh's exit status is the same for all its failures.
    const bool is_denied = absl::StrContains(ended.message(), "Permission denied");
    if (is_denied) pause_ms = kDeniedRedialMs;
    Note(host, absl::StrCat(ended.message(), is_denied ? kLoginRemedy : ""));
    if (absl::IsInvalidArgument(ended)) return;
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, std::chrono::milliseconds(pause_ms), [&] { return dismissing_; }))
      return;
  }
}

absl::Status Driver::Serve(Session& session) {
  const auto count = [&](int change) {
    const std::lock_guard lock(mutex_);
    guests_ += change;
    changed_.notify_all();
  };
  pb::Invitation invitation = invitation_;
  invitation.set_worker(WorkerNameOf(session.host()));
  count(1);
  absl::StatusOr<Fd> tunnel = session.Invite(invitation, give_up_);
  absl::Status ended = tunnel.status();
  if (tunnel.ok()) {
    Note(session.host(), "");
    serve_(*std::move(tunnel));
    ended = session.AwaitEnd([&](int64_t /*silent_ms*/) { return stopping_.load(); });
  }
  count(-1);
  return ended;
}

void Driver::Note(const std::string& host, const std::string& trouble) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(troubles_[host], trouble) != trouble && !trouble.empty()) {
    LogWarning("ssh ", host, ": ", trouble);
  }
  std::vector<std::string> notes;
  for (const auto& [name, words] : troubles_) {
    if (!words.empty()) notes.push_back(absl::StrCat("ssh ", name, ": ", words));
  }
  engine_.Post(core::AllocationNoted{invitation_.run_id(), absl::StrJoin(notes, "; ")});
}

}  // namespace seedbed::ssh
