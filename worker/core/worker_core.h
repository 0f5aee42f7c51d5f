// A worker's decisions. It has no clock, thread, file or socket, so the same
// events always give the same effects. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/run/messages.h"
#include "common/run/slots.h"

namespace seedbed {

// How long the built-in monitor, and the first look at a run's code, leave the CPUs to its seeds.
constexpr int64_t kSeedsHeadStartMs = 20;

// Orders keys, for maps.
struct KeyOrder {
  bool operator()(const pb::AttemptKey& a, const pb::AttemptKey& b) const;
};

// What a successor needs of a launch: all but the command and the environment.
pb::Launch RecordOf(const pb::Launch& launch);

struct WorkerEffects {
  // Save RecordOf each where a successor will find it, and only then start its keeper.
  std::vector<pb::Launch> start;
  // For keepers. A keeper that is asked twice keeps the first outcome and the greater urgency.
  // After `stop` an attempt is cancelled, and after `hand_back` it is lost.
  std::vector<pb::Stop> stop;
  std::vector<pb::Stop> hand_back;
  // Delete these records.
  std::vector<pb::AttemptKey> forget;
  // For the coordinator, in this order. Empty while there is no connection.
  std::vector<pb::WorkerMessage> send;
};

class WorkerCore {
 public:
  // `instance` must change whenever records may have been lost.
  WorkerCore(std::string instance, pb::Machine machine);

  // Makes the attempt hold its slots until OnReport brings its end, from its keeper or its exit
  // record. A successor calls it for each record that it takes over, before the first connection.
  void Admit(const pb::Launch& record);

  // A new stream is open; what was sent on earlier ones may have been lost.
  [[nodiscard]] WorkerEffects OnConnected();
  void OnDisconnected() { connected_ = false; }
  // Repeating a message is harmless, until its attempt has been acknowledged.
  [[nodiscard]] WorkerEffects OnMessage(const pb::CoordinatorMessage& message);
  // From an attempt's keeper, or in the place of one that is gone. An end or refusal is final.
  [[nodiscard]] WorkerEffects OnReport(const pb::AttemptReport& report);
  // Says why a live attempt is not getting on, where its keeper cannot.
  [[nodiscard]] WorkerEffects Explain(const pb::AttemptKey& key, const std::string& reason);
  // Sets `hindrance` in a live attempt's reports from now on.
  [[nodiscard]] WorkerEffects OnHindrance(const pb::AttemptKey& key, const std::string& hindrance);
  // Adds what the Packer says of a live attempt to all its reports from now on.
  [[nodiscard]] WorkerEffects OnPackings(const pb::AttemptKey& key, const pb::Attempt& notes);
  [[nodiscard]] WorkerEffects OnMachine(pb::Machine machine);

  // Says Goodbye, and refuses tasks from now on.
  [[nodiscard]] WorkerEffects Leave(const std::string& reason);
  // Leaves, and stops every attempt that is not being stopped as urgently already.
  [[nodiscard]] WorkerEffects HandBack(const std::string& reason, pb::Stop::Mode mode);

  const pb::Machine& machine() const { return machine_; }
  // What the live seeds leave free. A monitor always fits, and holds nothing.
  Slots Free() const;
  int live_seeds() const { return live_seeds_; }
  bool connected() const { return connected_; }
  bool leaving() const { return goodbye_.has_value(); }
  // Attempts that have not ended; and whether any of them has a trainer now.
  int live() const { return live_; }
  bool is_training() const;
  // Whether every attempt has ended and been acknowledged.
  bool all_acknowledged() const { return attempts_.empty(); }
  // The record of an attempt that has one, or nullptr.
  const pb::Launch* Find(const pb::AttemptKey& key) const;
  int64_t LongestGraceMs() const;

 private:
  struct Attempt {
    // Absent if the attempt was refused, or its Stop came before its Launch.
    std::optional<pb::Launch> record;
    pb::AttemptReport report;
    // The most urgent stop that its keeper has been sent.
    std::optional<pb::Stop::Mode> stopping;
  };

  absl::Status CheckRoom(const pb::Launch& launch) const;
  void OnStart(const pb::Launch& launch, WorkerEffects* effects);
  void OnStop(const pb::Stop& stop, WorkerEffects* effects);
  void OnAcknowledge(const pb::AttemptKey& key, WorkerEffects* effects);
  Attempt& Add(const pb::AttemptKey& key);
  // Whether a stop in that mode would tell the attempt's keeper anything new. Notes it if so.
  static bool Escalate(pb::Stop::Mode mode, Attempt* attempt);
  void Report(const Attempt& attempt, WorkerEffects* effects) const;
  void SayGoodbye(WorkerEffects* effects) const;

  std::string instance_;
  pb::Machine machine_;
  std::map<pb::AttemptKey, Attempt, KeyOrder> attempts_;
  int live_ = 0;
  int live_seeds_ = 0;
  bool connected_ = false;
  std::optional<std::string> goodbye_;
};

// The first report of an attempt: accepted, with what its launch tells.
pb::AttemptReport AcceptedReport(const pb::Launch& launch, const std::string& worker);

// What is said of an attempt whose processes have come to that `end`, until its files are at home.
pb::AttemptReport DeliveringReport(pb::AttemptReport end);

// A refusal, without its key, for want of the worker's own disk, memory, descriptors or processes.
pb::AttemptReport Shortage(const absl::Status& why);

}  // namespace seedbed
