#include "worker/daemon/pending_notes.h"

#include "common/base/clock.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

class PendingNotesTest : public ::testing::Test {
 protected:
  PendingNotesTest() {
    notes_.mutable_code()->set_id("abc");
    end_.set_phase(pb::AttemptReport::PHASE_ENDED);
    end_.mutable_attempt()->set_pid(1);
    end_.mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
    pending_.Expect(end_.key());
  }

  pb::Attempt notes_;
  pb::AttemptReport end_;
  PendingNotes pending_;
};

TEST_F(PendingNotesTest, NotesThatComeFirstGoWithTheEnd) {
  EXPECT_FALSE(pending_.OnNotes(end_.key(), notes_));
  EXPECT_EQ(pending_.OnReport(end_, 0).value().attempt().code().id(), "abc");
}

TEST_F(PendingNotesTest, AnEndWaitsForItsNotes) {
  EXPECT_FALSE(pending_.OnReport(end_, 0));
  EXPECT_EQ(pending_.OnNotes(end_.key(), notes_).value().attempt().code().id(), "abc");
  EXPECT_EQ(pending_.due_at_ms(), kNever);
}

TEST_F(PendingNotesTest, OnlyOneEndWaitsForALookThatHangs) {
  EXPECT_FALSE(pending_.OnReport(end_, 0));
  EXPECT_THAT(pending_.TakeOverdue(pending_.due_at_ms() - 1), ::testing::IsEmpty());
  EXPECT_THAT(pending_.TakeOverdue(pending_.due_at_ms()), ::testing::SizeIs(1));
  pending_.Expect(end_.key());
  EXPECT_TRUE(pending_.OnReport(end_, 0));
  EXPECT_FALSE(pending_.OnNotes(end_.key(), notes_));
  pending_.Expect(end_.key());
  EXPECT_FALSE(pending_.OnReport(end_, 0));
}

}  // namespace
}  // namespace seedbed
