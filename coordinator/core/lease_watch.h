#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/core/events.h"

namespace seedbed::core {

// Follows, through their lease files, the attempts whose worker cannot be heard. Silence is not
// death: one is given up only when its lease has stood still for long enough and then been revoked.
// A lease that cannot be seen proves nothing, unless somebody has vouched that its attempt is over.
class LeaseWatch {
 public:
  // With a timeout of 0 there are no leases, and nothing is ever given up.
  explicit LeaseWatch(int64_t timeout_ms);

  // How often keepers renew their leases, and how often they are read.
  int64_t interval_ms() const { return interval_ms_; }

  // Does nothing if the lease is watched already.
  void Add(LeaseCheck check);
  bool Has(const pb::AttemptKey& key) const;
  size_t size() const { return leases_.size(); }
  void Remove(const pb::AttemptKey& key);

  // What a revocation rests on.
  enum class Grounds {
    // The part is unlikely to have started.
    kGuess,
    // A person says to give it up. Its keeper may live, and is given the time to record its end.
    kOrder,
    // The batch system has ended its processes.
    kProof,
  };
  // Revokes a watched lease now, which makes a live keeper kill its task and record that.
  void Revoke(const pb::AttemptKey& key, Grounds grounds);

  // Revokes a watched lease after the timeout, even if it is still renewed. That counts from the
  // first such call or, without `from_now`, from when the watching began.
  void RevokeInTime(const pb::AttemptKey& key, bool from_now);

  struct Finding {
    pb::AttemptKey key;
    // The part has ended: as `exit_record` says, or else it is lost.
    bool ended = false;
    std::optional<pb::AttemptReport> exit_record;
    pb::LeaseDoubt doubt;
  };
  // Nothing for a lease that is not watched. While it is `spared`, its silence does not count.
  std::optional<Finding> OnChecked(int64_t now_ms, const LeaseChecked& event, bool spared);
  // Takes the leases whose checks go unanswered as unseen. Call it before TakeChecks.
  std::vector<Finding> FindUnanswered(int64_t now_ms);

  // The checks that are due.
  std::vector<LeaseCheck> TakeChecks(int64_t now_ms);
  int64_t next_wake_ms() const { return next_wake_ms_; }

 private:
  struct Lease {
    LeaseCheck check;
    int64_t patience_ms = 0;
    int64_t due_ms = 0;
    int unanswered = 0;
    std::optional<std::string> content;
    int64_t read_at_ms = 0;
    // For how long it has been watched, and has now been still, unseen and revoked.
    int64_t watched_ms = 0;
    int64_t silent_ms = 0;
    int64_t unseen_ms = 0;
    int64_t revoked_ms = 0;
    // For how long it has been still, with a revocation that could not be written.
    int64_t unrevoked_ms = 0;
    bool unwanted = false;
    // Being unseen counts as being gone.
    bool vouched_for = false;
  };
  // The revocation of a part that was given up unseen. It is written if the directory comes back.
  struct Debt {
    LeaseCheck check;
    int64_t due_ms = 0;
    int64_t expires_at_ms = 0;
  };

  // Returns the time that counts since the lease's last reading.
  int64_t Advance(int64_t now_ms, Lease& lease);
  Finding OnSeen(int64_t now_ms, Lease& lease, const LeaseChecked& event, bool spared);
  Finding OnUnseen(int64_t now_ms, Lease& lease, const std::string& trouble);
  Finding Doubt(int64_t now_ms, const Lease& lease, const std::string& trouble, bool give_up);

  const int64_t timeout_ms_;
  const int64_t interval_ms_;
  std::map<std::string, Lease> leases_;
  std::map<std::string, Debt> debts_;
  int64_t next_wake_ms_ = 0;
};

}  // namespace seedbed::core
