// Who is turned away, through real gRPC.
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "absl/strings/ascii.h"
#include "common/os/files.h"
#include "common/rpc/channel.h"
#include "common/rundir/layout.h"
#include "coordinator/rpc/credentials.h"
#include "seedbed/v1/runs.grpc.pb.h"
#include "seedbed/v1/workers.grpc.pb.h"
#include "tests/cluster/lab.h"
#include "tests/coordinator/core/specs.h"

namespace seedbed {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using Codes = std::vector<grpc::StatusCode>;

class Caller {
 public:
  explicit Caller(const Access& access) : Caller(access, Dial(access)) {}
  Caller(Access access, std::shared_ptr<grpc::Channel> channel)
      : access_(std::move(access)), channel_(std::move(channel)) {}

  template <typename Request, typename Response>
  grpc::StatusCode Call(grpc::Status (pb::Runs::Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*),
                        const Request& request = {}) {
    grpc::ClientContext context;
    Authorize(access_, &context);
    Response response;
    return (*pb::Runs::NewStub(channel_).*method)(&context, request, &response).error_code();
  }

  grpc::Status Join(int protocol) {
    grpc::ClientContext context;
    Authorize(access_, &context);
    const auto stub = pb::Workers::NewStub(channel_);
    const auto stream = stub->Join(&context);
    pb::WorkerMessage message;
    message.mutable_hello()->set_protocol(protocol);
    *message.mutable_hello()->mutable_machine() = MakeMachine("caller", 1, 0);
    stream->WriteLast(message, {});
    for (pb::CoordinatorMessage reply; stream->Read(&reply);) continue;
    return stream->Finish();
  }

  Codes Reads() {
    grpc::ClientContext context;
    Authorize(access_, &context);
    return {Call(&pb::Runs::Stub::GetStatus), Call(&pb::Runs::Stub::ListRuns),
            Call(&pb::Runs::Stub::GetRun),
            pb::Runs::NewStub(channel_)->WatchRun(&context, {})->Finish().error_code()};
  }

  Codes Writes() {
    return {Call(&pb::Runs::Stub::Submit), Call(&pb::Runs::Stub::Cancel),
            Call(&pb::Runs::Stub::ManageWorker), Join(1).error_code()};
  }

 private:
  const Access access_;
  const std::shared_ptr<grpc::Channel> channel_;
};

class ClusterSecurity : public Lab {
 protected:
  Access WithToken(const std::string& token) const {
    Access access = ReadOwnAccess();
    access.token = std::string(absl::StripAsciiWhitespace(token));
    return access;
  }
};

TEST_F(ClusterSecurity, NoTokenAndAWrongOneAreRefused) {
  StartCoordinator();
  std::string nearly = ReadOwnAccess().token;
  nearly.back() = '_';
  for (const std::string& token : {std::string(), nearly, nearly.substr(0, 39)}) {
    EXPECT_THAT(Caller(WithToken(token)).Reads(), Each(grpc::UNAUTHENTICATED));
    EXPECT_THAT(Caller(WithToken(token)).Writes(), Each(grpc::UNAUTHENTICATED));
  }
  ASSERT_OK(WriteAccess(box_.Path("wrong.json"), WithToken(nearly)));
  EXPECT_THAT(box_.Seedbed(RunArgs({"--access", "wrong.json"})), ExitsSaying(3, "token"));
  EXPECT_THAT(SpawnWorker("a", {"--access", "wrong.json"})->Wait(), ExitsSaying(3, "token"));
}

TEST_F(ClusterSecurity, TheReadTokenOnlyReads) {
  StartCoordinator();
  Caller reader(WithToken(ReadFile(Home("read.token")).value()));
  EXPECT_EQ(reader.Reads(), (Codes{grpc::OK, grpc::OK, grpc::NOT_FOUND, grpc::NOT_FOUND}));
  EXPECT_THAT(reader.Writes(), Each(grpc::PERMISSION_DENIED));
}

TEST_F(ClusterSecurity, AWrongCertificateAndPlainTextAreRefused) {
  StartCoordinator();
  Access access = ReadOwnAccess();
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  Caller plain(access, grpc::CreateCustomChannel(access.address, grpc::InsecureChannelCredentials(),
                                                 direct));
  EXPECT_THAT(plain.Reads(), Each(grpc::UNAVAILABLE));

  access.certificate = Credentials::Generate().value().certificate;
  ASSERT_OK(WriteAccess(box_.Path("wrong.json"), access));
  EXPECT_THAT(box_.Seedbed({"status", "--access", "wrong.json"}), ExitsSaying(3, "certificate"));
}

TEST_F(ClusterSecurity, OversizedAndMalformedRequestsAreRefused) {
  StartCoordinator();
  Caller owner(ReadOwnAccess());
  pb::SubmitRequest request;
  *request.mutable_spec() = MakeSpec({});
  request.mutable_spec()->mutable_batches(0)->add_variants(7);
  EXPECT_EQ(owner.Call(&pb::Runs::Stub::Submit, request), grpc::INVALID_ARGUMENT);
  request.add_environment(std::string(kMaxMessageBytes, 'x'));
  EXPECT_EQ(owner.Call(&pb::Runs::Stub::Submit, request), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(owner.Join(999).error_message(), HasSubstr("same release"));
  EXPECT_EQ(owner.Call(&pb::Runs::Stub::GetStatus), grpc::OK);
}

TEST_F(ClusterSecurity, CredentialsArePrivateLastingAndCanBeRotatedMidRun) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1", "--detach"}, 1);
  ASSERT_THAT(run->Wait(), ExitsSaying(0, ""));
  for (const char* name : {"access.json", "read.token", "credentials.json", "coordinator.db"}) {
    struct stat info;
    ASSERT_EQ(stat(Home(name).c_str(), &info), 0);
    EXPECT_EQ(info.st_mode & 0777, 0600) << name;
  }
  const Access old = ReadOwnAccess();
  Kill(coordinator_);
  StartCoordinator();
  EXPECT_EQ(Caller(old).Call(&pb::Runs::Stub::GetStatus), grpc::OK);

  Kill(coordinator_);
  StartCoordinator({"--rotate-credentials"});
  EXPECT_EQ(Caller(old).Call(&pb::Runs::Stub::GetStatus), grpc::UNAVAILABLE);
  EXPECT_EQ(Caller(WithToken(old.token)).Call(&pb::Runs::Stub::GetStatus), grpc::UNAUTHENTICATED);
  ExpectUndisturbed(*box_.Start({"wait", "run"}), 1);
}

TEST_F(ClusterSecurity, AnEmbeddedHostWantsItsTokenToo) {
  const auto run = StartRun({"--seeds", "1"}, 1);
  Access access = ReadAccess(EmbeddedAccessPath(box_.Path("run"))).value();
  EXPECT_EQ(Caller(access).Call(&pb::Runs::Stub::GetStatus), grpc::OK);
  access.token.clear();
  EXPECT_THAT(Caller(access).Reads(), Each(grpc::UNAUTHENTICATED));
  EXPECT_THAT(Caller(access).Writes(), Each(grpc::UNAUTHENTICATED));
  ExpectUndisturbed(*run, 1);
}

TEST_F(ClusterSecurity, AnotherUserReachesNeitherAnEmbeddedSocketNorItsToken) {
  if (geteuid() != 0) GTEST_SKIP() << "becoming another user takes root";
  ASSERT_EQ(chmod(DirName(box_.Path()).c_str(), 0755), 0);
  const auto run = StartRun({"--seeds", "1"}, 1);
  const std::string access_path = EmbeddedAccessPath(box_.Path("run"));
  const std::string open_path = box_.Path("train.sh");
  sockaddr_un address = {.sun_family = AF_UNIX};
  ReadAccess(access_path)
      .value()
      .address.copy(address.sun_path, sizeof(address.sun_path) - 1, strlen("unix:"));
  const pid_t other = fork();
  if (other == 0) {
    constexpr uid_t kNobody = 65534;
    const bool refused = setgid(kNobody) == 0 && setuid(kNobody) == 0 &&
                         access(open_path.c_str(), R_OK) == 0 &&
                         access(access_path.c_str(), R_OK) != 0 &&
                         connect(socket(AF_UNIX, SOCK_STREAM, 0),
                                 reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 &&
                         errno == EACCES;
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(other, &status, 0);
  EXPECT_EQ(status, 0);
  ExpectUndisturbed(*run, 1);
}

}  // namespace
}  // namespace seedbed
