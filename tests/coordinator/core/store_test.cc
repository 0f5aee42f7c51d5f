#include "coordinator/store/store.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include "common/run/amendment.h"
#include "common/run/validate.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

void RunSql(const std::string& path, const char* sql) {
  sqlite3* db = nullptr;
  ASSERT_EQ(sqlite3_open(path.c_str(), &db), SQLITE_OK);
  EXPECT_EQ(sqlite3_exec(db, sql, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(db);
}

TEST(StoreTest, KeepsAnEnvironmentPrivateAndOnlyUntilItsRunIsFinalized) {
  const Sandbox box;
  core::Changes changes;
  changes.runs.push_back(
      {.plan = std::make_shared<const Plan>(MakeSpec({})),
       .is_new = true,
       .environment = {"KEY=hunter2", "PAD=" + std::string(9000, 'x') + "hunter2"}});
  ASSERT_OK(Store::Open(box.Path("db")).value()->Commit(changes));
  const std::unique_ptr<Store> store = Store::Open(box.Path("db")).value();
  EXPECT_EQ(store->Load().value().runs.at(0).environment, changes.runs[0].environment);
  EXPECT_THAT(box.Read("db") + box.Read("db-wal"), HasSubstr("hunter2"));
  struct stat info;
  ASSERT_EQ(stat(box.Path("db").c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777, 0600);

  changes.runs[0].is_new = false;
  changes.runs[0].row.set_finalized(true);
  ASSERT_OK(store->Commit(changes));
  EXPECT_THAT(store->Load().value().runs.at(0).environment, ElementsAre());
  EXPECT_THAT(box.Read("db") + box.Read("db-wal"), Not(HasSubstr("hunter2")));
}

TEST(StoreTest, RefusesANewerDatabaseUntouched) {
  const Sandbox box;
  RunSql(box.Path("db"), "CREATE TABLE future (x); PRAGMA user_version = 99");
  const std::string before = box.Read("db");
  EXPECT_THAT(Store::Open(box.Path("db")).status().ToString(), HasSubstr("schema version 99"));
  EXPECT_EQ(box.Read("db"), before);
}

TEST(StoreTest, ItsVersionRisesOnlyWithARunThatAnEarlierReleaseWouldMisnumber) {
  constexpr int kLastByteOfVersion = 63;  // In SQLite's header.
  const Sandbox box;
  pb::RunSpec spec = MakeSpec({});
  for (const int version : {1, 2}) {
    if (version == 2) AddVariants({spec.variants(0)}, {0}, &spec);
    spec.set_format_version(FormatOf(spec));
    core::Changes changes;
    changes.runs.push_back({.plan = std::make_shared<const Plan>(spec), .is_new = true});
    ASSERT_OK(Store::Open(box.Path("db")).value()->Commit(changes));
    EXPECT_EQ(box.Read("db").at(kLastByteOfVersion), version);
  }
  EXPECT_EQ(Store::Open(box.Path("db")).value()->Load().value().runs.size(), 1);
}

TEST(StoreTest, AMigrationThatFailsLeavesNoHalf) {
  const Sandbox box;
  RunSql(box.Path("db"), "CREATE TABLE workers (x)");
  EXPECT_FALSE(Store::Open(box.Path("db")).ok());
  RunSql(box.Path("db"), "DROP TABLE workers");
  EXPECT_OK(Store::Open(box.Path("db")).status());
}

TEST(StoreTest, NamesAFileThatIsNoDatabase) {
  const Sandbox box;
  box.Write("db", std::string(4096, 'x'));
  EXPECT_THAT(Store::Open(box.Path("db")).status().ToString(), HasSubstr(box.Path("db")));
}

}  // namespace
}  // namespace seedbed
