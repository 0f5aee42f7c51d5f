#include "common/run/warnings.h"

#include "absl/strings/str_cat.h"
#include "common/rundir/run_view.h"
#include "common/rundir/salvage.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

pb::TaskRow WarnedTask(int id, const std::string& warning) {
  pb::TaskRow row;
  row.set_id(id);
  row.set_state(pb::STATE_RUNNING);
  row.add_attempts()->set_number(1);
  row.mutable_attempts(0)->add_warnings(warning);
  return row;
}

TEST(WarningsTest, EachStandsOnceWithItsFirstTasks) {
  pb::RunSpec spec = MakeSpec({.seeds = 9});
  spec.add_warnings("planned");
  spec.add_warnings("both");
  RunView view(spec);
  for (const int id : {7, 2, 2, 5, 3, 8}) view.Set(WarnedTask(id, "both"));
  view.Set(WarnedTask(0, "own"));
  const auto expected =
      ElementsAre("planned", "both (train_2, train_3, train_5 and others)", "own (train_0)");
  EXPECT_THAT(view.Select({}).Header().warnings(), expected);
  EXPECT_THAT(RunView(spec, view.Record()).Header().warnings(), expected);
}

TEST(WarningsTest, AreBoundedInNumberAndLength) {
  RunView view(MakeSpec({.seeds = 500}));
  for (int id = 0; id < 500; ++id) view.Set(WarnedTask(id, absl::StrCat(id)));
  const pb::Run header = view.Header();
  ASSERT_EQ(header.warnings_size(), 21);
  EXPECT_THAT(header.warnings(20), HasSubstr("more warnings"));

  Sentences warnings;
  AddWarning("\x1b[2J" + std::string(5000, 'x'), &warnings);
  EXPECT_THAT(warnings, ElementsAre(std::string(996, 'x')));
}

TEST(WarningsTest, ASalvagedRecordHasThoseOfTheWorkerAndOfTheExitRecord) {
  const pb::RunSpec spec = MakeSpec({.seeds = 1});
  RunView view(spec);
  view.Set(WarnedTask(0, "the worker's"));
  pb::AttemptReport end;
  end.set_phase(pb::AttemptReport::PHASE_ENDED);
  *end.mutable_attempt() = WarnedTask(0, "the keeper's").attempts(0);
  end.mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
  EXPECT_THAT(SalvagedRecord({spec, view.Record()}, {end}).warnings(),
              ElementsAre("the keeper's (train_0)", "the worker's (train_0)"));
}

}  // namespace
}  // namespace seedbed
