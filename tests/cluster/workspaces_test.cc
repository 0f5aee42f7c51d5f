// Standing workers with a workspace, and what their token allows.
#include "common/base/version.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/home.grpc.pb.h"
#include "seedbed/v1/workers.grpc.pb.h"
#include "tests/cluster/lab.h"
#include "tests/coordinator/core/specs.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

class Workspaces : public Lab {
 protected:
  Workspaces() { StartCoordinator(); }

  void StartGuest(const std::string& name) {
    StartWorker(name,
                {"--cpus", "1", "--access", Home("guest.json"), "--workspace", Home("space")});
  }
};

TEST_F(Workspaces, MixWithWorkersThatSeeTheRunAndOutlastTheCoordinator) {
  StartWorker("near");
  StartGuest("far");
  box_.Write("seed.sh",
             "#!/bin/sh\necho \"$1\" > \"$1/where.log\"\nuntil [ -e \"$(cat gate)\" ]; do sleep "
             "0.02; done\necho done > \"$1/result\"\n");
  box_.Write("gate", Home("go"));
  const auto run =
      Start({"run", "--run-dir", "run", "--seeds", "0-1", "--", "./seed.sh", "{dir}", "{seed}"});
  ASSERT_TRUE(Eventually([&] {
    return !box_.Read("run/train_0/where.log").empty() &&
           !box_.Read("run/train_1/where.log").empty();
  })) << run->Err();
  Kill(coordinator_);
  box_.Write(Home("go"), "");
  StartCoordinator();
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  const std::string places =
      box_.Read("run/train_0/where.log") + box_.Read("run/train_1/where.log");
  EXPECT_THAT(places, HasSubstr(Home("space")));
  EXPECT_THAT(places, HasSubstr(box_.Path("run")));
  EXPECT_EQ(box_.Read("run/train_0/result") + box_.Read("run/train_1/result"), "done\ndone\n");
  EXPECT_EQ(Record()["tasks"].at(2)["attempts"].at(0)["worker"].as_string(), "near");
  EXPECT_TRUE(Eventually(
      [&] { return box_.Run({"find", Home("space"), "-name", "train_*"}).out.empty(); }));
}

TEST_F(Workspaces, AGuestsTokenNeitherSubmitsNorReads) {
  for (const Words& args : {Words{"status"}, {"workers"}, {"run", "--", "true"}}) {
    Words line = {args[0], "--access", Home("guest.json")};
    line.insert(line.end(), args.begin() + 1, args.end());
    EXPECT_THAT(box_.Seedbed(line), ExitsWith(3)) << args[0];
  }
}

// The test plays the worker.
TEST_F(Workspaces, HomeAdmitsOnlyTheCurrentAttemptAndOnlyToItsOwnFiles) {
  const Access access = ReadAccess(Home("guest.json")).value();
  const auto channel = Dial(access);
  grpc::ClientContext joining;
  Authorize(access, &joining);
  const auto workers = pb::Workers::NewStub(channel);
  const auto link = workers->Join(&joining);
  pb::WorkerMessage message;
  message.mutable_hello()->set_protocol(kWorkerProtocol);
  message.mutable_hello()->set_instance("mine");
  *message.mutable_hello()->mutable_machine() = MakeMachine("far", 1, 0);
  message.mutable_hello()->mutable_machine()->set_workspace(true);
  ASSERT_TRUE(link->Write(message));
  const auto run = Start(RunArgs({"--seeds", "0-1", "--snapshot", "--max-retries", "1"}));
  const auto next_start = [&] {
    pb::CoordinatorMessage order;
    while (link->Read(&order) && !order.has_start()) continue;
    return order.start();
  };
  const pb::Launch first = next_start();
  EXPECT_THAT(first.environment(), testing::IsEmpty());

  const auto deliver = [&](const pb::AttemptKey& key, const char* instance, const char* path) {
    grpc::ClientContext context;
    Authorize(access, &context);
    const auto home = pb::Home::NewStub(channel);
    const auto stream = home->Deliver(&context);
    pb::Delivery delivery;
    *delivery.mutable_caller()->mutable_key() = key;
    delivery.mutable_caller()->set_instance(instance);
    delivery.mutable_parcel()->add_pieces()->mutable_entry()->set_path(path);
    delivery.set_commit(true);
    stream->Write(delivery);
    stream->WriteLast(delivery, {});
    for (pb::Listing answer; stream->Read(&answer);) continue;
    return stream->Finish().error_code();
  };
  EXPECT_TRUE(Eventually([&] { return deliver(first.key(), "mine", "train_0/own") == grpc::OK; }));
  EXPECT_EQ(deliver(first.key(), "mine", "train_1/x"), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(deliver(first.key(), "mine", "train_0/../x"), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(deliver(first.key(), "another", "train_0/x"), grpc::ABORTED);

  *message.mutable_report()->mutable_key() = first.key();
  message.mutable_report()->set_phase(pb::AttemptReport::PHASE_ENDED);
  message.mutable_report()->mutable_attempt()->set_outcome(pb::OUTCOME_FAILED);
  ASSERT_TRUE(link->Write(message));
  const pb::Launch second = next_start();
  EXPECT_TRUE(Eventually([&] { return deliver(second.key(), "mine", "train_0/own") == grpc::OK; }));
  EXPECT_EQ(deliver(first.key(), "mine", "train_0/x"), grpc::ABORTED);
  EXPECT_EQ(box_.Run({"find", "run", "-name", "x", "-o", "-name", "own"}).out, "run/train_0/own\n");
  joining.TryCancel();
}

}  // namespace
}  // namespace seedbed
