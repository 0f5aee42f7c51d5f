// What a cluster worker leaves for its successor on the same host.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// One file an attempt. Nothing is synced: a power cut ends the attempts too, and changes the
// instance. Any call may hang, since the folder may be on NFS.
class StateDir {
 public:
  // Makes and locks it. A predecessor that is still exiting is given a moment.
  static absl::StatusOr<StateDir> Open(const std::string& dir);

  // The same until the host restarts or the folder is deleted.
  const std::string& instance() const { return instance_; }

  // A record that cannot be read is logged and skipped.
  std::vector<pb::Launch> Load() const;
  absl::Status Save(const pb::Launch& record) const;
  void Forget(const pb::AttemptKey& key) const;

  // For a worker that has no records and will have no successor.
  void Remove() const;

 private:
  std::string RecordsDir() const;

  std::string dir_;
  std::string instance_;
  Fd lock_;
};

}  // namespace seedbed
