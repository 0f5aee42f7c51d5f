#include "common/rundir/run_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "common/base/json.h"
#include "common/base/units.h"
#include "common/rundir/part_files.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/run_writer.h"
#include "tests/support/memory_file_system.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class RunFilesTest : public ::testing::Test {
 protected:
  RunFilesTest() {
    spec_.set_id("k3x9w2ab");
    spec_.set_dir("/run");
    spec_.add_variants()->mutable_train()->add_args("train");
    spec_.add_batches()->add_seeds(7);
    EXPECT_OK(writer_.Mark(spec_.id()));
    EXPECT_OK(writer_.SaveSpec(spec_));
    EXPECT_OK(writer_.SaveRecord(RunView(spec_)));
    assignment_.mutable_launch()->set_run_dir("/run");
    assignment_.mutable_launch()->mutable_key()->set_run_id(spec_.id());
  }

  const pb::AttemptKey& key() const { return assignment_.launch().key(); }

  MemoryFileSystem fs_;
  const RunWriter writer_{"/run", fs_};
  const RunFiles files_{"/run", fs_};
  pb::RunSpec spec_;
  pb::Assignment assignment_;
};

TEST_F(RunFilesTest, AMovedRunsPathsFollowIt) {
  fs_.Move("/run", "/moved");
  const RunFiles moved("/moved", fs_);
  EXPECT_EQ(moved.Load()->record.tasks(0).stdout_path(), "/moved/logs/train_0.stdout.txt");
  EXPECT_OK(fs_.Remove("/moved/.seedbed"));
  EXPECT_EQ(moved.LoadRecord()->tasks(0).dir(), "/moved/train_0");
  EXPECT_TRUE(absl::IsNotFound(files_.ReadId().status()));
}

TEST_F(RunFilesTest, TheRecordIsReadWhateverItsSpacingAndOrder) {
  fs_.Put("/run/run.json", R"({"id":"k3x9w2ab","tasks":[{"name":"train_0"}],"name":"late"})");
  EXPECT_EQ(files_.LoadHeader()->id(), "k3x9w2ab");
  EXPECT_EQ(files_.LoadHeader()->tasks_size(), 0);
  EXPECT_EQ(files_.LoadRecord()->name(), "late");
  EXPECT_EQ(files_.LoadRecord()->tasks(0).name(), "train_0");
}

TEST_F(RunFilesTest, ADamagedRecordIsToldFromAnotherProgramsFile) {
  fs_.Put("/run/run.json", R"({"status": "COMPLETED"})");
  EXPECT_TRUE(absl::IsNotFound(files_.LoadRecord().status()));
  fs_.Put("/run/run.json", "{\"tasks\": [\n{\"name\":");
  EXPECT_THAT(std::string(files_.LoadRecord().status().message()),
              HasSubstr("run.json is damaged (not JSON at line 2"));
}

TEST_F(RunFilesTest, AFullDiskKeepsTheEarlierRecord) {
  fs_.SetFull(true);
  spec_.set_name("renamed");
  EXPECT_FALSE(writer_.SaveRecord(RunView(spec_)).ok());
  EXPECT_EQ(files_.LoadHeader()->id(), spec_.id());
  EXPECT_EQ(files_.LoadHeader()->name(), "");
}

TEST_F(RunFilesTest, ARunIsSalvagedOnlyOnceItsEmbeddedServerHasLetGo) {
  pb::AttemptReport report;
  *report.mutable_key() = key();
  report.set_phase(pb::AttemptReport::PHASE_ENDED);
  report.mutable_attempt()->set_number(1);
  report.mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
  EXPECT_OK(PartFiles(assignment_, fs_).WriteExitRecord(report));
  EXPECT_EQ(files_.LoadCurrent()->record.state(), pb::STATE_PENDING);
  fs_.Put(EmbeddedAccessPath("/run"), "{}");
  fs_.SetLocked(LockPath("/run"), true);
  EXPECT_EQ(files_.LoadCurrent()->record.state(), pb::STATE_PENDING);
  fs_.SetLocked(LockPath("/run"), false);
  EXPECT_EQ(files_.LoadCurrent()->record.state(), pb::STATE_SUCCEEDED);
}

TEST_F(RunFilesTest, AFreeLockProvesDeathOnlyOnTheServersMachine) {
  fs_.Put(EmbeddedAccessPath("/run"), "{}");
  const auto is_abandoned = [&](const ClaimNote& note) {
    fs_.Put(LockPath("/run"), note.Text() + "the rest of a longer note\n");
    EXPECT_NE(files_.LoadCurrent()->record.has_doubt(), files_.IsAbandoned());
    return HasEnded(files_.LoadCurrent()->record.state());
  };
  ClaimNote note = ClaimNote::Make("/run", 0, /*serving=*/true);
  note.renewed_at_ms = NowMs();
  EXPECT_TRUE(is_abandoned(note));
  note.boot_id = "a namesake's";
  EXPECT_FALSE(is_abandoned(note));
  note.renewed_at_ms = 1;  // Before this machine was rebooted.
  EXPECT_TRUE(is_abandoned(note));
  note.host = "another";
  EXPECT_FALSE(is_abandoned(note));
  note.serving = false;
  EXPECT_TRUE(is_abandoned(note));
}

TEST_F(RunFilesTest, ARenewedLeaseIsASignOfLife) {
  const std::string lease = AttemptPath("/run", key(), kLeaseSuffix);
  fs_.Put(lease, "1");
  const std::string signs = files_.ReadSignsOfLife();
  EXPECT_EQ(files_.ReadSignsOfLife(), signs);
  fs_.Put(lease, "2");
  EXPECT_NE(files_.ReadSignsOfLife(), signs);
}

TEST_F(RunFilesTest, AnExitRecordCountsOnlyUnderTheRunsIdOrAFormerOne) {
  pb::AttemptReport report;
  report.mutable_key()->set_run_id("original");
  report.set_phase(pb::AttemptReport::PHASE_ENDED);
  report.mutable_attempt()->set_number(1);
  report.mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
  fs_.Put(AttemptPath("/run", report.key(), kExitRecordSuffix), report.SerializeAsString());
  fs_.Put(EmbeddedAccessPath("/run"), "{}");
  EXPECT_EQ(files_.LoadCurrent()->record.state(), pb::STATE_CANCELLED);
  spec_.add_copied_from("original");
  fs_.Put(SpecPath("/run"), spec_.SerializeAsString());
  EXPECT_EQ(files_.LoadCurrent()->record.state(), pb::STATE_SUCCEEDED);
}

TEST_F(RunFilesTest, OnFinishHasNotFailedForPrintingThatItHas) {
  EXPECT_OK(writer_.SaveOnFinish("", "--on-finish exited with status 3"));
  EXPECT_EQ(files_.ReadOnFinishFailure(), "--on-finish exited with status 3");
  EXPECT_OK(writer_.SaveOnFinish("seedbed: --on-finish exited with status 3\n", ""));
  EXPECT_EQ(files_.ReadOnFinishFailure(), "");
}

TEST_F(RunFilesTest, APartsFilesAreNotVisibleInAnotherRunsDirectory) {
  EXPECT_OK(PartFiles(assignment_, fs_).AwaitVisible(0));
  EXPECT_OK(writer_.Mark("another1"));
  EXPECT_FALSE(PartFiles(assignment_, fs_).AwaitVisible(0).ok());
}

TEST_F(RunFilesTest, SeedsAreFoldersWithExactNames) {
  for (const char* name : {"train_10/x", "train_2/x", "train_02/x", "train_-1/x", "train_3"}) {
    fs_.Put(JoinPath("/run", name), "");
  }
  EXPECT_THAT(*ListSeeds("/run", fs_), ElementsAre(2, 10));
}

TEST(JsonWithList, AMemberDeclaredAfterTheListIsWrittenBeforeIt) {
  const Json object = Json::Object{{"id", 1}, {"tasks", Json::Array()}, {"tags", Json::Array{"a"}}};
  std::string text;
  WriteJsonWithList(
      object, "tasks", 2, [](int at) { return Json::Object{{"tasks", Json::Array{at}}}; }, {},
      [&](absl::string_view piece) { text += std::string(piece); });
  EXPECT_EQ(Json::Parse(text)->Dump(),
            R"({"id":1,"tags":["a"],"tasks":[{"tasks":[0]},{"tasks":[1]}]})");
  for (const bool read_on : {false, true}) {
    size_t at = 0;
    Json::Array taken;
    const absl::StatusOr<Json> rest =
        ParseJsonWithList([&] { return text.substr(at++, 1); }, "tasks",
                          [&](const Json& element) {
                            taken.push_back(element);
                            return read_on;
                          });
    EXPECT_EQ(rest->Dump(), R"({"id":1,"tags":["a"],"tasks":[]})");
    EXPECT_EQ(taken.size(), read_on ? 2 : 1);
  }
}

}  // namespace
}  // namespace seedbed
