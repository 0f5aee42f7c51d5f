#include "worker/daemon/worker.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/executor.h"
#include "common/base/log.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/rpc/channel.h"
#include "common/rundir/layout.h"
#include "worker/core/worker_core.h"
#include "worker/daemon/gpu_steward.h"
#include "worker/daemon/keepers.h"
#include "worker/daemon/link.h"
#include "worker/daemon/pending_notes.h"
#include "worker/daemon/software_watch.h"
#include "worker/daemon/state_dir.h"
#include "worker/keeper/errands.h"
#include "worker/workspace/couriers.h"

namespace seedbed {
namespace {

// Between the end of the tasks' grace and that of the Slurm job, for killing and reporting.
constexpr int64_t kJobEndMarginMs = 15'000;
// For Slurm's SIGTERM to reach the keepers, before we ask them to send a second signal.
constexpr int64_t kTerminationSpreadMs = 500;
// For the coordinator to acknowledge the last results. Unacknowledged ones stay on record.
constexpr int64_t kFarewellMs = 3000;
constexpr int64_t kTimerPollMs = 1000;
// A state directory that has finished no write for this long is taken to hang.
constexpr int64_t kRecordPatienceMs = 3000;
constexpr int64_t kForkServerPollMs = 5000;
// Of the executor. Each vanished keeper has a key of its own.
constexpr char kLogKey[] = "log";
constexpr char kRecordsKey[] = "records";

std::string HolderName(const std::string& description) {
  const std::string user = GetEnv("USER").value_or(absl::StrCat("user ", getuid()));
  return Printable(absl::StrCat(user, "'s ", description.empty() ? "seedbed" : description,
                                " (pid ", getpid(), ")"));
}

absl::Status NoThread() {
  return absl::ResourceExhaustedError("the worker can start no thread; raise ulimit -u");
}

Dialler DiallerOf(const WorkerOptions& options) {
  return {options.access, options.dial ? options.dial : Dial};
}

// Carries out the core's decisions. Every thread brings its events in under one mutex, and nothing
// that can block is done while it is held.
class LiveWorker : public Worker {
 public:
  LiveWorker(ForkServer fork_server, WorkerOptions options, std::optional<StateDir> state)
      : options_(std::move(options)),
        state_(std::move(state)),
        instance_(state_ ? state_->instance() : RandomId(16)),
        holder_(HolderName(options_.description)),
        core_(instance_, options_.machine),
        keepers_(std::move(fork_server), options_.lifetime(), instance_),
        gpus_({.mutex = mutex_,
               .core = core_,
               .keepers = keepers_,
               .apply = [this](WorkerEffects effects) { Apply(std::move(effects)); },
               .say = [this](const std::string& line) { Say(line); }},
              options_.lifetime(), instance_, holder_),
        software_watch_(options_.lifetime(),
                        Locked<pb::AttemptKey, pb::Attempt>(
                            [this](auto& key, auto& notes) { OnSoftware(key, notes); })),
        couriers_({options_.machine.name(), instance_, DiallerOf(options_), options_.workspace,
                   CourierEvents()},
                  options_.runs_dir),
        link_(DiallerOf(options_), /*quiet=*/IsEmbedded(),
              {.on_connected = Locked<>([this] { Apply(core_.OnConnected()); }),
               .on_message = Locked<pb::CoordinatorMessage>([this](pb::CoordinatorMessage message) {
                 couriers_.Receive(&message);
                 if (message.has_welcome()) SetInTouch(true);
                 if (message.has_wanted_gpus()) gpus_.StandInLine(message.wanted_gpus());
                 if (message.dismiss()) Dismiss();
                 Apply(core_.OnMessage(message));
               }),
               .on_disconnected = Locked<>([this] {
                 core_.OnDisconnected();
                 SetInTouch(false);
                 gpus_.StandInLine({});
                 keepers_.Wake();
               }),
               .on_refused = Locked<absl::Status>([this](auto& status) { Quit(status); })}) {
    if (state_) AdoptAll(state_->Load());
    gpus_.Open();
    link_.Open();
  }

  ~LiveWorker() override { CloseThreads(); }

  absl::Status Run() override {
    std::unique_lock lock(mutex_);
    for (int64_t deadline_ms = Tick(); !result_; deadline_ms = Tick()) {
      lock.unlock();
      const std::vector<int> ready = keepers_.Wait(deadline_ms);
      lock.lock();
      const Keepers::News news = keepers_.Read(ready);
      for (const pb::AttemptReport& report : news.reports) OnKeeperReport(report);
      for (const pb::AttemptKey& key : news.vanished) OnKeeperVanished(key);
    }
    if (options_.on_done) options_.on_done(*result_);
    lock.unlock();
    CloseThreads();
    lock.lock();
    if (core_.all_acknowledged() || (IsEmbedded() && core_.live() == 0)) keepers_.Join();
    // Each Slurm job's worker has a new name.
    if (state_ && core_.all_acknowledged() && InAllocation()) state_->Remove();
    return result_.value_or(absl::OkStatus());
  }

  bool IsSettled() override {
    const std::lock_guard lock(mutex_);
    return dismissed_ || core_.all_acknowledged();
  }

  void Leave(const std::string& reason, pb::Stop::Mode mode) override {
    const std::lock_guard lock(mutex_);
    Apply(core_.HandBack(reason, mode));
  }

  void LeaveWithJob(const std::string& reason) override {
    const std::lock_guard lock(mutex_);
    if (core_.leaving()) return Apply(core_.HandBack(reason, pb::Stop::MODE_GRACEFUL));
    Apply(core_.Leave(reason));
    delayed_hand_back_ = {SteadyMs() + kTerminationSpreadMs, reason};
  }

  void Detach() override {
    const std::lock_guard lock(mutex_);
    Quit(absl::OkStatus());
  }

 private:
  // `handler` as a callback that holds the mutex.
  template <typename... Event, typename Handler>
  std::function<void(const Event&...)> Locked(const Handler& handler) {
    return [this, handler](const Event&... event) {
      const std::lock_guard lock(mutex_);
      handler(event...);
    };
  }

  void CloseThreads() {
    link_.Close();
    gpus_.Close();
    software_watch_.Close();
    executor_.AwaitIdle();
    couriers_.Close();
  }

  Courier::Events CourierEvents() {
    using Key = pb::AttemptKey;
    return {.on_ready = Locked<Key>([this](auto& key) { StartKeeper(key, absl::OkStatus()); }),
            .on_hindrance = Locked<Key, std::string>(
                [this](auto& key, auto& hindrance) { Apply(core_.OnHindrance(key, hindrance)); }),
            .on_superseded = Locked<pb::Stop>([this](auto& kill) {
              if (core_.Find(kill.key()) != nullptr) Apply({.hand_back = {kill}});
            }),
            .on_end = Locked<pb::AttemptReport>([this](auto& end) { Accept(end); })};
  }

  void Dismiss() {
    dismissed_ = true;
    Apply(core_.HandBack("its run has ended", pb::Stop::MODE_KILL));
  }

  void SetInTouch(bool in_touch) {
    keepers_.SayInTouch(in_touch);
    in_touch_at_ms_ = in_touch ? SteadyMs() : kNever;
    keepers_.Wake();
  }

  void AdoptAll(const std::vector<pb::Launch>& records) {
    const std::lock_guard lock(mutex_);
    for (const pb::Launch& record : records) {
      core_.Admit(record);
      gpus_.OnAdopted(record);
      lease_interval_ms_ = record.lease_interval_ms();
      if (!couriers_.Add(record, /*adopted=*/true)) Quit(NoThread());
      if (keepers_.Adopt(record.key())) {
        Note(record, "adopted");
      } else {
        OnKeeperVanished(record.key());
      }
    }
  }

  void Apply(WorkerEffects effects) {
    for (pb::Launch& launch : effects.start) Start(std::move(launch));
    pb::KeeperOrder order;
    for (const pb::Stop& stop : effects.stop) {
      if (stop.mode() == pb::Stop::MODE_FINISH) finishing_.insert(stop.key());
      couriers_.Stop(stop, pb::OUTCOME_CANCELLED);
      *order.mutable_stop() = stop;
      keepers_.Send(stop.key(), order);
      LetGo(stop.key());
    }
    for (const pb::Stop& stop : effects.hand_back) {
      couriers_.Stop(stop, pb::OUTCOME_LOST);
      *order.mutable_hand_back() = stop;
      keepers_.Send(stop.key(), order);
      LetGo(stop.key());
    }
    for (const pb::AttemptKey& key : effects.forget) {
      keepers_.Release(key);
      couriers_.Release(key);
      // A record that stays behind is only reported again by a successor.
      if (state_) (void)executor_.Post(kRecordsKey, [this, key] { state_->Forget(key); });
    }
    link_.Send(std::move(effects.send));
    if (core_.leaving()) keepers_.Wake();
  }

  void Start(pb::Launch launch) {
    const pb::Launch& record = *core_.Find(launch.key());
    pb::KeeperOrder order;
    busy_at_ms_ = SteadyMs();
    pb::Assignment& assignment = *order.mutable_start();
    assignment.set_worker(options_.machine.name());
    assignment.set_instance(instance_);
    assignment.set_holder(holder_);
    assignment.set_in_allocation(InAllocation());
    gpus_.OnStart(record, &assignment);
    if (launch.records_software() && (!launch.setup().empty() || launch.has_shipping())) {
      awaiting_setup_.emplace(launch.key(), launch);
    } else if (launch.records_software()) {
      *assignment.mutable_notes() = AskForSoftware(launch).value_or(pb::Attempt());
    }
    *assignment.mutable_launch() = std::move(launch);
    keepers_.Send(record.key(), order);
    if (!assignment.launch().command().builtin()) return RecordAndStart(record);
    held_back_[record.key()] = SteadyMs() + kSeedsHeadStartMs;
    keepers_.Wake();
  }

  // Does nothing for an attempt that is not held back.
  void LetGo(const pb::AttemptKey& key) {
    if (held_back_.erase(key) > 0) RecordAndStart(*core_.Find(key));
  }

  void RecordAndStart(const pb::Launch& record) {
    if (IsEmbedded()) {
      StartKeeper(record.key(), absl::OkStatus());
      return;
    }
    Note(record, "starting");
    lease_interval_ms_ = record.lease_interval_ms();
    if (unrecorded_.empty()) recorded_at_ms_ = SteadyMs();
    unrecorded_.insert(record.key());
    keepers_.Wake();
    const auto save = [this, record] {
      const absl::Status saved = state_->Save(record);
      const std::lock_guard lock(mutex_);
      recorded_at_ms_ = SteadyMs();
      state_hangs_ = false;
      if (unrecorded_.erase(record.key()) == 0) return;
      if (!saved.ok() || !record.has_shipping()) {
        StartKeeper(record.key(), Annotate(saved, "the worker's --work-dir is in trouble"));
      } else if (!couriers_.Add(record, /*adopted=*/false)) {
        StartKeeper(record.key(), NoThread());
      }
    };
    if (state_hangs_) {
      RefuseUnrecorded(HungStateDir());
    } else if (!executor_.Post(kRecordsKey, save)) {
      RefuseUnrecorded(NoThread());
    }
  }

  // An attempt that was not `recorded`, or gets no keeper, is handed back.
  void StartKeeper(const pb::AttemptKey& key, absl::Status recorded) {
    if (recorded.ok()) recorded = keepers_.Start(key);
    if (recorded.ok()) return;
    pb::AttemptReport report = Shortage(recorded);
    *report.mutable_key() = key;
    OnReport(report);
  }

  void RefuseUnrecorded(const absl::Status& why) {
    for (const pb::AttemptKey& key : std::exchange(unrecorded_, {})) StartKeeper(key, why);
  }

  absl::Status HungStateDir() const {
    return absl::UnavailableError(absl::StrCat("the worker's --work-dir, ", options_.state_dir,
                                               ", does not answer; give it one on a local disk"));
  }

  std::optional<pb::Attempt> AskForSoftware(const pb::Launch& launch) {
    std::optional<pb::Attempt> notes = software_watch_.Ask(launch);
    if (!notes) pending_notes_.Expect(launch.key());
    return notes;
  }

  void OnSoftware(const pb::AttemptKey& key, const pb::Attempt& notes) {
    if (const std::optional<pb::AttemptReport> end = pending_notes_.OnNotes(key, notes)) {
      return Relay(*end);
    }
    // The keeper's exit record, and its reports to a successor, have them too.
    pb::KeeperOrder order;
    *order.mutable_notes() = notes;
    keepers_.Offer(key, order);
  }

  void OnKeeperReport(const pb::AttemptReport& report) {
    // --setup may install or build what the seed then runs.
    if (report.attempt().pid() != 0) {
      if (const auto waiting = awaiting_setup_.extract(report.key())) {
        pending_notes_.Expect(report.key());
        if (const auto notes = software_watch_.Ask(waiting.mapped()))
          OnSoftware(report.key(), *notes);
      }
    }
    if (const auto noted = pending_notes_.OnReport(report, SteadyMs())) Relay(*noted);
  }

  void Relay(const pb::AttemptReport& report) {
    if (!gpus_.MayBeToBlame(report)) return OnReport(report);
    // Unless the coordinator first learns of a card that is held, full or lost, it would try the
    // same again.
    gpus_.Refresh([this, report] { OnReport(report); });
  }

  void OnKeeperVanished(const pb::AttemptKey& key) {
    executor_.Schedule(KeyName(key) + " slow", kSlowCallMs, [this, key] {
      const std::lock_guard lock(mutex_);
      Apply(core_.Explain(key, "its keeper has gone, and its processes or its run directory hang"));
    });
    executor_.Schedule(KeyName(key), 0, [this, record = *core_.Find(key)] {
      const pb::AttemptReport report = ReportOfVanished(record, options_.machine.name());
      executor_.Cancel(KeyName(record.key()) + " slow");
      const std::lock_guard lock(mutex_);
      OnReport(report);
    });
  }

  void OnReport(pb::AttemptReport report) {
    const pb::Launch* record = core_.Find(report.key());
    if (record == nullptr || !couriers_.TakeOver(*record, &report))
      return Accept(std::move(report));
    // Its devices are free now, but it ends only when its courier says so.
    gpus_.OnReport(*record, report);
    Apply(core_.OnReport(DeliveringReport(std::move(report))));
  }

  void Accept(pb::AttemptReport report) {
    const pb::Launch* record = core_.Find(report.key());
    if (record != nullptr && IsShortageForGood(report, *record)) {
      report.set_phase(pb::AttemptReport::PHASE_ENDED);
      report.mutable_attempt()->set_outcome(pb::OUTCOME_FAILED);
      report.mutable_attempt()->set_ended_at_ms(NowMs());
    }
    if (record != nullptr && IsFinal(report)) {
      const pb::Attempt& attempt = report.attempt();
      const bool ended = report.phase() == pb::AttemptReport::PHASE_ENDED;
      if (!IsEmbedded()) {
        Note(*record, absl::StrCat(ended ? EnumWord(attempt.outcome()) : "refused",
                                   attempt.reason().empty() ? "" : ": ", attempt.reason()));
      }
      if (ended && record->kind() == pb::KIND_TRAIN) busy_at_ms_ = SteadyMs();
      finishing_.erase(report.key());
      awaiting_setup_.erase(report.key());
      pending_notes_.Forget(report.key());
    }
    if (record != nullptr) gpus_.OnReport(*record, report);
    Apply(core_.OnReport(report));
  }

  // An embedded run has no other worker to go to, and its other seeds are all that it can wait for.
  bool IsShortageForGood(const pb::AttemptReport& report, const pb::Launch& record) const {
    return IsEmbedded() && report.phase() == pb::AttemptReport::PHASE_REFUSED &&
           report.failed_to_start() && (record.kind() != pb::KIND_TRAIN || core_.live_seeds() == 1);
  }

  // Acts on whatever time has brought. Returns when to look again.
  int64_t Tick() {
    const int64_t now = SteadyMs();
    int64_t next_ms = now + kForkServerPollMs;
    const auto reached = [&](int64_t time_ms) {
      if (time_ms > now) next_ms = std::min({next_ms, time_ms, now + kTimerPollMs});
      return time_ms <= now;
    };
    if (core_.live_seeds() > 0 || !finishing_.empty()) busy_at_ms_ = now;
    for (const pb::AttemptReport& end : pending_notes_.TakeOverdue(now)) Relay(end);
    next_ms = std::min(next_ms, pending_notes_.due_at_ms());
    for (const auto& [key, start_at_ms] : std::map(held_back_)) {
      if (reached(start_at_ms)) LetGo(key);
    }
    if (!unrecorded_.empty() && reached(recorded_at_ms_ + kRecordPatienceMs)) {
      state_hangs_ = true;
      RefuseUnrecorded(HungStateDir());
    }
    if (lease_interval_ms_ > 0 && core_.live() > 0 && in_touch_at_ms_ != kNever) {
      if (now >= in_touch_at_ms_ + lease_interval_ms_) SetInTouch(true);
      next_ms = std::min(next_ms, in_touch_at_ms_ + lease_interval_ms_);
    }
    if (keepers_.ContinueForkServer()) Say("continued the fork server, which had been stopped");
    if (!core_.leaving() && options_.idle_timeout_ms > 0 &&
        reached(busy_at_ms_ + options_.idle_timeout_ms)) {
      LeaveUnasked(
          absl::StrCat("the worker had no seed for ", FormatDurationMs(options_.idle_timeout_ms)));
    }
    if (core_.connected() || core_.is_training()) heard_at_ms_ = now;
    if (options_.unheard_timeout_ms > 0 && now >= heard_at_ms_ + options_.unheard_timeout_ms) {
      Quit(absl::OkStatus());
    }
    if (!core_.leaving() && options_.machine.ends_at_ms() > 0 && reached(now + MsToJobsEnd())) {
      LeaveUnasked("the Slurm job is about to reach its time limit");
    }
    if (delayed_hand_back_ && reached(delayed_hand_back_->first)) {
      Apply(core_.HandBack(delayed_hand_back_->second, pb::Stop::MODE_GRACEFUL));
      delayed_hand_back_.reset();
    }
    if (core_.leaving() && core_.live() == 0) {
      // An embedded worker's coordinator is in this process, and does not come back.
      const bool hopeless = IsEmbedded() && !core_.connected();
      exit_at_ms_ = std::min(exit_at_ms_, now + kFarewellMs);
      if (core_.all_acknowledged() || hopeless || reached(exit_at_ms_)) Quit(absl::OkStatus());
    }
    return next_ms;
  }

  // Until the tasks must be told to stop. A short job still gets to use half of its time.
  int64_t MsToJobsEnd() const {
    const int64_t ends_at_ms = options_.machine.ends_at_ms();
    const int64_t notice_ms = core_.LongestGraceMs() + kJobEndMarginMs;
    return ends_at_ms - std::min(notice_ms, (ends_at_ms - born_at_ms_) / 2) - NowMs();
  }

  void LeaveUnasked(const std::string& reason) {
    Say("leaving: " + reason);
    Apply(core_.HandBack(reason, pb::Stop::MODE_GRACEFUL));
  }

  void Quit(const absl::Status& result) {
    if (!result_) result_ = result;
    keepers_.Wake();
  }

  bool IsEmbedded() const { return options_.lifetime() == Lifetime::kEmbedded; }
  bool InAllocation() const { return !options_.machine.allocation().empty(); }

  // On another thread, since the log may be a stalled pipe or a file on NFS. Lines that pile up
  // beyond the executor's limit are dropped.
  void Say(const std::string& line) {
    (void)executor_.Post(kLogKey, [line] { LogInfo(line); });
  }

  void Note(const pb::Launch& record, const std::string& event) {
    Say(absl::StrCat("run ", record.key().run_id(), ", ", TaskPlace(record).Label(), ": ", event));
  }

  const WorkerOptions options_;
  // Absent in an embedded worker.
  const std::optional<StateDir> state_;
  const std::string instance_;
  const std::string holder_;
  const int64_t born_at_ms_ = NowMs();

  std::mutex mutex_;
  WorkerCore core_;
  Keepers keepers_;
  // Monitors that are making their last pass, which keeps the worker from counting as idle.
  std::set<pb::AttemptKey, KeyOrder> finishing_;
  PendingNotes pending_notes_;
  std::map<pb::AttemptKey, pb::Launch, KeyOrder> awaiting_setup_;
  // Built-in monitors that give the seeds a head start, and until when.
  std::map<pb::AttemptKey, int64_t, KeyOrder> held_back_;
  // Attempts whose keepers wait for their records; when one was last saved, or the wait began.
  std::set<pb::AttemptKey, KeyOrder> unrecorded_;
  int64_t recorded_at_ms_ = 0;
  bool state_hangs_ = false;
  bool dismissed_ = false;
  // When the keepers were last told that the worker is joined; kNever while it is not.
  int64_t in_touch_at_ms_ = kNever;
  int64_t lease_interval_ms_ = 0;
  int64_t busy_at_ms_ = SteadyMs();
  int64_t heard_at_ms_ = SteadyMs();
  // When, and why.
  std::optional<std::pair<int64_t, std::string>> delayed_hand_back_;
  int64_t exit_at_ms_ = kNever;
  // What Run returns.
  std::optional<absl::Status> result_;

  KeyedExecutor executor_;
  GpuSteward gpus_;
  SoftwareWatch software_watch_;
  Couriers couriers_;
  Link link_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Create(ForkServer fork_server,
                                                       WorkerOptions options) {
  std::optional<StateDir> state;
  if (options.lifetime() == Lifetime::kStanding) {
    ASSIGN_OR_RETURN(state, StateDir::Open(options.state_dir));
  }
  return std::make_unique<LiveWorker>(std::move(fork_server), std::move(options), std::move(state));
}

}  // namespace seedbed
