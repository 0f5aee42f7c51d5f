#include "worker/daemon/state_dir.h"

#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr int64_t kPredecessorPatienceMs = 2000;
constexpr size_t kInstanceIdLength = 16;

absl::StatusOr<Fd> LockStateDir(const std::string& dir) {
  for (const int64_t deadline = SteadyMs() + kPredecessorPatienceMs; SteadyMs() < deadline;) {
    absl::StatusOr<Fd> lock = LockFile(JoinPath(dir, "lock"), 0600);
    if (!absl::IsAlreadyExists(lock.status())) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return absl::AlreadyExistsError(
      absl::StrCat("a worker of this name is already running here, with its state in ", dir,
                   "; give this one another --name"));
}

}  // namespace

absl::StatusOr<StateDir> StateDir::Open(const std::string& dir) {
  StateDir state;
  state.dir_ = dir;
  RETURN_IF_ERROR(MakeDirectories(dir, 0700));
  ASSIGN_OR_RETURN(state.lock_, LockStateDir(dir));
  RETURN_IF_ERROR(MakeDirectories(state.RecordsDir(), 0700));

  const std::string id_path = JoinPath(dir, "id");
  std::string id = ReadFile(id_path).value_or("");
  if (id.size() != kInstanceIdLength || Printable(id) != id) {
    id = RandomId(kInstanceIdLength);
    RETURN_IF_ERROR(WriteFileAtomically(id_path, id));
  }
  state.instance_ = absl::StrCat(id, "-", BootId().substr(0, 8));
  return state;
}

std::vector<pb::Launch> StateDir::Load() const {
  std::vector<pb::Launch> records;
  for (const std::string& name : ListDirectory(RecordsDir()).value_or(std::vector<std::string>())) {
    const std::string path = JoinPath(RecordsDir(), name);
    pb::Launch record;
    if (record.ParseFromString(ReadFile(path).value_or("")) && KeyName(record.key()) == name) {
      records.push_back(std::move(record));
    } else if (name[0] != '.') {
      LogWarning("ignoring the damaged record ", path);
    }
  }
  return records;
}

absl::Status StateDir::Save(const pb::Launch& record) const {
  // It may lie in a cache, which people delete.
  RETURN_IF_ERROR(MakeDirectories(RecordsDir(), 0700));
  return WriteFileAtomically(JoinPath(RecordsDir(), KeyName(record.key())),
                             record.SerializeAsString());
}

void StateDir::Forget(const pb::AttemptKey& key) const {
  unlink(JoinPath(RecordsDir(), KeyName(key)).c_str());
}

void StateDir::Remove() const { RemoveTree(dir_).IgnoreError(); }

std::string StateDir::RecordsDir() const { return JoinPath(dir_, "attempts"); }

}  // namespace seedbed
