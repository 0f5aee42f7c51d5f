#include "coordinator/engine/engine.h"

#include <sys/resource.h>

#include <atomic>
#include <csignal>

#include "common/base/version.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

struct FakeStream : WorkerStream {
  void Send(std::vector<pb::CoordinatorMessage> messages) override {
    for (const pb::CoordinatorMessage& message : messages) starts += message.has_start();
  }
  void Close() override { closed = true; }

  std::atomic<int> starts = 0;
  std::atomic<bool> closed = false;
};

// While this lives, no file of this process can be written.
class FullDisk {
 public:
  FullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &limit_);
    const rlimit none = {0, limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &limit_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  const sighandler_t handler_;
  rlimit limit_ = {};
};

class EngineTest : public testing::Test {
 protected:
  EngineTest() { Restart(); }

  void Restart() {
    engine_.reset();
    pool_.emplace();
    engine_.emplace(core::SchedulerOptions{.worker_timeout_ms = 600'000},
                    Store::Open(box_.Path("db")).value(), *pool_);
    EXPECT_OK(engine_->Start({[this](const core::Effects& effects) {
      for (const core::RunChange& run : effects.changes.runs) {
        new_runs_observed_ += run.is_new;
        EXPECT_TRUE(pool_->View(run.plan->spec.id())) << "observed before it was shown";
      }
    }}));
  }

  absl::Status Join(const std::shared_ptr<FakeStream>& stream, const std::string& instance = "i") {
    pb::Hello hello;
    hello.set_protocol(kWorkerProtocol);
    hello.set_instance(instance);
    *hello.mutable_machine() = MakeMachine("a", 2, 0);
    return engine_->Call(core::WorkerJoined{hello}, stream);
  }

  absl::Status Submit(const std::string& id) {
    return engine_->Call(core::Submitted{std::make_shared<const Plan>(MakeSpec({.id = id}))});
  }

  const Sandbox box_;
  const std::shared_ptr<FakeStream> first_ = std::make_shared<FakeStream>();
  const std::shared_ptr<FakeStream> second_ = std::make_shared<FakeStream>();
  std::atomic<int> new_runs_observed_ = 0;
  std::optional<PoolView> pool_;
  std::optional<Engine> engine_;
};

TEST_F(EngineTest, ACallReturnsOnceItsEffectsAreSentShownAndStored) {
  ASSERT_OK(Join(first_));
  ASSERT_OK(Submit("r"));
  EXPECT_EQ(first_->starts, 2);
  EXPECT_EQ(new_runs_observed_, 1);
  EXPECT_EQ(pool_->View("r").value().Header().waiting_for(), "1 CPU: a has 0 of 2 CPUs free");

  Restart();
  EXPECT_TRUE(first_->closed);
  EXPECT_EQ(new_runs_observed_, 2);
  EXPECT_EQ(pool_->View("r").value().row().counts().running(), 2);
}

TEST_F(EngineTest, AWorkersNewStreamReplacesItsOldOne) {
  ASSERT_OK(Join(first_));
  ASSERT_OK(Join(second_));
  EXPECT_TRUE(first_->closed);
  ASSERT_OK(engine_->Call(core::WorkerDisconnected{"a"}, first_));
  ASSERT_OK(Submit("r"));
  EXPECT_EQ(first_->starts, 0);
  EXPECT_EQ(second_->starts, 2);

  ASSERT_OK(engine_->Call(core::WorkerDisconnected{"a"}, second_));
  EXPECT_EQ(pool_->Workers().at(0).state(), pb::WORKER_STATE_DISCONNECTED);
}

TEST_F(EngineTest, ARefusedWorkerDoesNotTakeTheStreamOfItsNamesake) {
  ASSERT_OK(Join(first_));
  EXPECT_TRUE(absl::IsAlreadyExists(Join(second_, "another")));
  ASSERT_OK(Submit("r"));
  EXPECT_FALSE(first_->closed);
  EXPECT_EQ(first_->starts, 2);
}

TEST_F(EngineTest, WhatCannotBeStoredIsNeitherSentNorShown) {
  ASSERT_OK(Join(first_));
  const absl::Status refused = [&] {
    const FullDisk full;
    return Submit("r");
  }();
  EXPECT_THAT(refused.ToString(), HasSubstr("cannot store anything"));
  EXPECT_EQ(first_->starts, 0);
  EXPECT_TRUE(first_->closed);
  EXPECT_FALSE(pool_->View("r"));
  EXPECT_EQ(new_runs_observed_, 0);

  ASSERT_TRUE(Eventually([&] { return Join(second_).ok(); }));
  EXPECT_EQ(second_->starts, 0);
  ASSERT_OK(Submit("r"));
  EXPECT_EQ(second_->starts, 2);
}

TEST_F(EngineTest, RefusesEventsOnceStopped) {
  engine_->Stop();
  EXPECT_TRUE(absl::IsUnavailable(Submit("r")));
  EXPECT_EQ(new_runs_observed_, 0);
}

}  // namespace
}  // namespace seedbed
