// Very many workers, which the test plays.
#include <list>

#include "absl/strings/str_cat.h"
#include "common/base/version.h"
#include "common/os/files.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/workers.grpc.pb.h"
#include "tests/cluster/lab.h"
#include "tests/coordinator/core/specs.h"

namespace seedbed {
namespace {

using Crowds = Lab;

TEST_F(Crowds, WorkersCostTheCoordinatorNoThreads) {
  StartCoordinator();
  const Access access = ReadOwnAccess();
  const auto stub = pb::Workers::NewStub(Dial(access));
  std::list<grpc::ClientContext> contexts(300);
  std::vector<decltype(stub->Join(nullptr))> streams;
  for (grpc::ClientContext& context : contexts) {
    Authorize(access, &context);
    const std::string name = absl::StrCat("w", streams.size());
    pb::WorkerMessage message;
    message.mutable_hello()->set_protocol(kWorkerProtocol);
    message.mutable_hello()->set_instance(name);
    *message.mutable_hello()->mutable_machine() = MakeMachine(name, 1, 0);
    pb::CoordinatorMessage answer;
    const auto& stream = streams.emplace_back(stub->Join(&context));
    ASSERT_TRUE(stream->Write(message) && stream->Read(&answer) && answer.has_welcome()) << name;
  }
  EXPECT_LT(ListDirectory(absl::StrCat("/proc/", coordinator_->pid(), "/task"))->size(), 100);
  coordinator_->Signal(SIGTERM);
  EXPECT_THAT(coordinator_->Wait(), ExitsWith(0));
}

TEST_F(Crowds, TheCoordinatorStopsCleanlyAmidCallsThatHaveSaidNothing) {
  for (int round = 0; round < 10; ++round) {
    StartCoordinator();
    const Access access = ReadOwnAccess();
    const auto stub = pb::Workers::NewStub(Dial(access));
    std::list<grpc::ClientContext> contexts(100);
    std::vector<decltype(stub->Join(nullptr))> streams;
    for (grpc::ClientContext& context : contexts) {
      Authorize(access, &context);
      streams.push_back(stub->Join(&context));
    }
    coordinator_->Signal(SIGTERM);
    ASSERT_THAT(coordinator_->Wait(), ExitsWith(0));
  }
}

}  // namespace
}  // namespace seedbed
