#include "coordinator/store/store.h"

#include <fcntl.h>
#include <sqlite3.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <map>
#include <variant>

#include "common/base/status.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// Entry N takes the schema from version N to N + 1. Add to the end; never edit one.
constexpr const char* kMigrations[] = {
    R"sql(
      CREATE TABLE plans (run TEXT PRIMARY KEY, spec BLOB NOT NULL);
      CREATE TABLE environments (run TEXT PRIMARY KEY, entries BLOB NOT NULL);
      CREATE TABLE runs (run TEXT PRIMARY KEY, row BLOB NOT NULL) WITHOUT ROWID;
      CREATE TABLE tasks (run TEXT, id INTEGER, row BLOB NOT NULL, PRIMARY KEY (run, id))
        WITHOUT ROWID;
      CREATE TABLE workers (name TEXT PRIMARY KEY, row BLOB NOT NULL) WITHOUT ROWID;
    )sql",
};

// Has the tables of version 1. A database gets this version only with its first run of format 2,
// which an earlier seedbed would misread. So the migration from 1 to 2 is empty.
constexpr int kVersionForFormatTwo = 2;

using Parameter = std::variant<int64_t, absl::string_view, const google::protobuf::MessageLite*>;

// The `id` column: the task's id for its first row, and greater for each later one.
int64_t RowId(const pb::TaskRow& task) {
  return (int64_t{task.earlier_attempts()} << 32) + task.id();
}

std::string TextColumn(sqlite3_stmt* row, int column) {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(row, column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(row, column));
}

bool ParseColumn(sqlite3_stmt* row, int column, google::protobuf::MessageLite* message) {
  const void* data = sqlite3_column_blob(row, column);
  return message->ParseFromArray(data, sqlite3_column_bytes(row, column));
}

}  // namespace

// A connection with its prepared statements.
class Store::Database {
 public:
  explicit Database(std::string path) : path_(std::move(path)) {}
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(handle_);
  }

  absl::Status Open() {
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    const char* name = path_.empty() ? ":memory:" : path_.c_str();
    return sqlite3_open_v2(name, &handle_, flags, nullptr) == SQLITE_OK ? absl::OkStatus()
                                                                        : Error();
  }

  absl::Status Script(const std::string& sql) {
    if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return Error();
    return absl::OkStatus();
  }

  // Runs one statement; `sql` must be a literal. `on_row` returns false for a damaged row.
  absl::Status Run(const char* sql, std::initializer_list<Parameter> parameters = {},
                   const std::function<bool(sqlite3_stmt*)>& on_row = nullptr) {
    sqlite3_stmt*& statement = statements_[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK) {
      return Error();
    }
    int position = 0;
    for (const Parameter& parameter : parameters) Bind(statement, ++position, parameter);
    int result = SQLITE_ROW;
    bool sound = true;
    while (sound && (result = sqlite3_step(statement)) == SQLITE_ROW) sound = on_row(statement);
    absl::Status status = result == SQLITE_DONE ? absl::OkStatus() : Error();
    if (!sound) status = absl::DataLossError(absl::StrCat("the database ", path_, " is damaged"));
    sqlite3_reset(statement);
    return status;
  }

  absl::Status InTransaction(const std::function<absl::Status()>& work) {
    RETURN_IF_ERROR(Run("BEGIN"));
    absl::Status status = work();
    if (status.ok()) status = Run("COMMIT");
    if (!status.ok()) Run("ROLLBACK").IgnoreError();  // Some errors have rolled it back already.
    return status;
  }

  int rows_changed() const { return sqlite3_changes(handle_); }

 private:
  static void Bind(sqlite3_stmt* statement, int position, const Parameter& parameter) {
    if (const auto* number = std::get_if<int64_t>(&parameter)) {
      sqlite3_bind_int64(statement, position, *number);
    } else if (const auto* text = std::get_if<absl::string_view>(&parameter)) {
      sqlite3_bind_text64(statement, position, text->data(), text->size(), nullptr, SQLITE_UTF8);
    } else {
      const std::string bytes = std::get<2>(parameter)->SerializeAsString();
      // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant.
      sqlite3_bind_blob64(statement, position, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
    }
  }

  absl::Status Error() const {
    return absl::FailedPreconditionError(
        absl::StrCat("the database ", path_, " failed: ", sqlite3_errmsg(handle_)));
  }

  const std::string path_;
  sqlite3* handle_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

int Store::SchemaVersion() { return std::max<int>(std::size(kMigrations), kVersionForFormatTwo); }

Store::Store(std::unique_ptr<Database> database) : db_(std::move(database)) {}

Store::~Store() = default;

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  // SQLite would create the file readable by all. Its write-ahead log copies the file's mode.
  if (!path.empty()) RETURN_IF_ERROR(OpenFile(path, O_RDWR | O_CREAT, 0600).status());
  auto db = std::make_unique<Database>(path);
  RETURN_IF_ERROR(db->Open());
  RETURN_IF_ERROR(db->Script("PRAGMA locking_mode = EXCLUSIVE"));
  int version = 0;
  RETURN_IF_ERROR(db->Run("PRAGMA user_version", {}, [&](sqlite3_stmt* row) {
    version = sqlite3_column_int(row, 0);
    return version >= 0;
  }));
  if (version > SchemaVersion()) {
    return Invalid(path, " has schema version ", version, ", and this seedbed knows only up to ",
                   SchemaVersion(), "; run the newer seedbed that wrote it");
  }
  RETURN_IF_ERROR(db->Script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"));
  RETURN_IF_ERROR(db->InTransaction([&] {
    for (; version < std::ssize(kMigrations); ++version) {
      RETURN_IF_ERROR(
          db->Script(absl::StrCat(kMigrations[version], "PRAGMA user_version = ", version + 1)));
    }
    return absl::OkStatus();
  }));
  return std::unique_ptr<Store>(new Store(std::move(db)));
}

absl::StatusOr<core::Changes> Store::Load() {
  core::Changes all;
  RETURN_IF_ERROR(db_->Run("SELECT row FROM workers", {}, [&](sqlite3_stmt* row) {
    return ParseColumn(row, 0, &all.workers.emplace_back());
  }));
  std::map<std::string, size_t> positions;
  RETURN_IF_ERROR(
      db_->Run("SELECT spec, row, entries FROM plans JOIN runs USING (run) "
               "LEFT JOIN environments USING (run) ORDER BY plans.rowid",
               {}, [&](sqlite3_stmt* row) {
                 pb::RunSpec spec;
                 pb::SubmitRequest secrets;
                 core::RunChange& run = all.runs.emplace_back();
                 if (!ParseColumn(row, 0, &spec) || !ParseColumn(row, 1, &run.row) ||
                     !ParseColumn(row, 2, &secrets)) {
                   return false;
                 }
                 positions[spec.id()] = all.runs.size() - 1;
                 run.is_new = true;
                 run.plan = std::make_shared<const Plan>(std::move(spec));
                 run.environment.assign(secrets.environment().begin(), secrets.environment().end());
                 return true;
               }));
  RETURN_IF_ERROR(
      db_->Run("SELECT run, row FROM tasks ORDER BY run, id", {}, [&](sqlite3_stmt* row) {
        const auto position = positions.find(TextColumn(row, 0));
        if (position == positions.end()) return false;
        core::RunChange& run = all.runs[position->second];
        pb::TaskRow& task = run.tasks.emplace_back();
        return ParseColumn(row, 1, &task) && run.plan->roster.contains(task.id());
      }));
  return all;
}

absl::Status Store::Commit(const core::Changes& changes) {
  if (changes.empty()) return absl::OkStatus();
  bool erased_secrets = false;
  RETURN_IF_ERROR(db_->InTransaction([&] { return Write(changes, &erased_secrets); }));
  // The write-ahead log still holds the secrets. The commit stands even if emptying it fails.
  if (erased_secrets) EmptyLog().IgnoreError();
  return absl::OkStatus();
}

absl::Status Store::EmptyLog() {
  RETURN_IF_ERROR(db_->Script("PRAGMA wal_checkpoint(TRUNCATE)"));
  // The first write to an empty log waits for the disk twice. This one changes nothing, and spares
  // the next run's start that wait.
  return db_->Script("PRAGMA application_id = 0");
}

absl::Status Store::Write(const core::Changes& changes, bool* erased_secrets) {
  const auto drop_run = [&](const std::string& id) {
    for (const char* sql : {"DELETE FROM plans WHERE run = ?", "DELETE FROM runs WHERE run = ?",
                            "DELETE FROM tasks WHERE run = ?"}) {
      RETURN_IF_ERROR(db_->Run(sql, {id}));
    }
    return absl::OkStatus();
  };
  for (const std::string& id : changes.dropped_runs) RETURN_IF_ERROR(drop_run(id));
  for (const std::string& name : changes.dropped_workers) {
    RETURN_IF_ERROR(db_->Run("DELETE FROM workers WHERE name = ?", {name}));
  }
  for (const core::RunChange& run : changes.runs) {
    const pb::RunSpec& spec = run.plan->spec;
    if (run.is_new) {
      RETURN_IF_ERROR(drop_run(spec.id()));
      RETURN_IF_ERROR(db_->Run("INSERT INTO plans VALUES (?, ?)", {spec.id(), &spec}));
    } else if (run.grew) {
      RETURN_IF_ERROR(db_->Run("UPDATE plans SET spec = ? WHERE run = ?", {&spec, spec.id()}));
    }
    if (run.is_new || run.grew) {
      pb::SubmitRequest secrets;
      secrets.mutable_environment()->Add(run.environment.begin(), run.environment.end());
      RETURN_IF_ERROR(db_->Run("REPLACE INTO environments VALUES (?, ?)", {spec.id(), &secrets}));
      if (spec.format_version() > 1) {
        RETURN_IF_ERROR(db_->Script(absl::StrCat("PRAGMA user_version = ", SchemaVersion())));
      }
    }
    RETURN_IF_ERROR(db_->Run("REPLACE INTO runs VALUES (?, ?)", {spec.id(), &run.row}));
    for (const pb::TaskRow& task : run.tasks) {
      RETURN_IF_ERROR(
          db_->Run("REPLACE INTO tasks VALUES (?, ?, ?)", {spec.id(), RowId(task), &task}));
    }
    if (run.row.finalized()) {
      RETURN_IF_ERROR(db_->Run("DELETE FROM environments WHERE run = ?", {spec.id()}));
      *erased_secrets |= db_->rows_changed() > 0;
    }
  }
  for (const pb::WorkerRow& row : changes.workers) {
    RETURN_IF_ERROR(db_->Run("REPLACE INTO workers VALUES (?, ?)", {row.worker().name(), &row}));
  }
  return absl::OkStatus();
}

}  // namespace seedbed
