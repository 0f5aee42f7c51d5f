#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "coordinator/core/events.h"

namespace seedbed {

// The scheduler's state in SQLite. Not thread-safe.
//
// The file has mode 0600 and is locked for as long as it is open, which lets its write-ahead log
// do without shared memory, and so work on NFS.
class Store {
 public:
  // The version of the schema that this program writes.
  static int SchemaVersion();

  // Creates the database, or migrates an older one. A newer one is refused, and left as it is. An
  // empty path gives a database in memory, for tests.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path);
  ~Store();

  // The sum of all changes so far, with runs in the order of their submission.
  absl::StatusOr<core::Changes> Load();

  // Makes all of `changes` durable, or none. The environment of a run that has ended is erased
  // from the disk.
  absl::Status Commit(const core::Changes& changes);

 private:
  class Database;
  explicit Store(std::unique_ptr<Database> database);
  absl::Status EmptyLog();
  absl::Status Write(const core::Changes& changes, bool* erased_secrets);

  std::unique_ptr<Database> db_;
};

}  // namespace seedbed
