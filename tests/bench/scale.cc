// A real coordinator under very many workers and tasks: `scale_bench [WORKERS [TASKS]]`.
//
// The workers hold real TLS streams over loopback, but start no processes: each reports a task as
// succeeded as soon as it is given it. Given root, the coordinator runs as a user of its own, under
// `ulimit -u 256`.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/rpc/channel.h"
#include "common/rpc/completions.h"
#include "common/rundir/run_writer.h"
#include "seedbed/v1/runs.grpc.pb.h"
#include "seedbed/v1/workers.grpc.pb.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

constexpr int kCpusEach = 8;
constexpr int kSecondsOfPlacing = 5;

std::atomic<int> joined = 0;
std::atomic<int64_t> placed = 0;

// Has a connection of its own, and no thread. It ends with its stream.
class PlayedWorker : public std::enable_shared_from_this<PlayedWorker> {
 public:
  explicit PlayedWorker(const Access& access) : stub_(pb::Workers::NewStub(Dial(access))) {
    Authorize(access, &context_);
  }

  void Join(const std::string& name, grpc::CompletionQueue* queue) {
    pb::WorkerMessage hello;
    hello.mutable_hello()->set_protocol(kWorkerProtocol);
    hello.mutable_hello()->set_knows_later_fields(true);
    hello.mutable_hello()->set_instance(name);
    *hello.mutable_hello()->mutable_machine() = MakeMachine(name, kCpusEach, 0);
    stream_ = stub_->PrepareAsyncJoin(&context_, queue);
    stream_->StartCall(Next([this, hello](bool ok) {
      if (!ok) return;
      outbox_.Send({hello});
      stream_->Read(&order_, Next([](bool welcomed) { joined += welcomed; }));
    }));
  }

  // For when it has joined.
  void Work() {
    for (const pb::CoordinatorMessage& each : order_.bundle().messages()) {
      if (each.has_start()) ReportSuccess(each.start().key());
    }
    stream_->Read(&order_, Next([this](bool ok) {
      if (ok) Work();
    }));
  }

 private:
  void* Next(Completion next) {
    return Then([self = shared_from_this(), next = std::move(next)](bool ok) { next(ok); });
  }

  void ReportSuccess(const pb::AttemptKey& key) {
    ++placed;
    pb::WorkerMessage message;
    *message.mutable_report()->mutable_key() = key;
    message.mutable_report()->set_phase(pb::AttemptReport::PHASE_ENDED);
    message.mutable_report()->mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
    outbox_.Send({message});
  }

  const std::unique_ptr<pb::Workers::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<pb::WorkerMessage, pb::CoordinatorMessage>> stream_;
  Outbox<pb::WorkerMessage> outbox_{[this](const pb::WorkerMessage& message, Completion done) {
    stream_->Write(message, Next(std::move(done)));
  }};
  pb::CoordinatorMessage order_;
};

class Bench {
 public:
  void Run(int workers, int tasks) {
    RunWriter(box_.Path("run")).Mark("r").IgnoreError();
    if (geteuid() == 0) PrepareLimitedUser();
    StartCoordinator();
    const int64_t empty_bytes = PeakBytes();
    pb::SubmitRequest submit;
    *submit.mutable_spec() = MakeSpec({.seeds = tasks});
    submit.mutable_spec()->set_dir(box_.Path("run"));
    submit.add_environment("PADDING=" + std::string(2000, 'x'));
    Time("submitted, with run.json", [&] { Call(&pb::Runs::Stub::Submit, submit); });
    std::printf("%-32s %8ld bytes\n", "peak memory for a queued task",
                (PeakBytes() - empty_bytes) / tasks);

    std::thread([queue = &queue_] {
      while (RunNextCompletion(*queue)) continue;
    }).detach();
    Time("all workers joined", [&] { JoinAndWork(workers); });
    const int64_t before = placed;
    std::this_thread::sleep_for(std::chrono::seconds(kSecondsOfPlacing));
    std::printf("%-32s %8ld\n", "placements a second", (placed - before) / kSecondsOfPlacing);
    std::printf("%-32s %8ld\n", "threads of the coordinator", StatusField("Threads:"));
    std::printf("%-32s %8ld MiB\n", "its peak memory", PeakBytes() >> 20);

    coordinator_.reset();
    Time("killed, and serving again", [&] {
      StartCoordinator();
      Call(&pb::Runs::Stub::GetStatus, pb::GetStatusRequest());
    });
    Time("all workers back", [&] { JoinAndWork(workers); });

    std::printf("%-32s %8ld\n", "tasks still queued, about", tasks - placed);
    Time("cancel acknowledged", [&] { CancelOverTls(); });
  }

 private:
  template <typename Work>
  static void Time(const char* what, Work work) {
    const int64_t begin_ms = NowMs();
    work();
    std::printf("%-32s %8ld ms\n", what, NowMs() - begin_ms);
  }

  void Await(const std::function<bool()>& condition) {
    if (!Eventually(condition)) Abandon("gave up waiting");
  }

  void Abandon(const std::string& why) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n%s", why.c_str(), coordinator_->Err().c_str());
    coordinator_.reset();
    std::_Exit(1);
  }

  void JoinAndWork(int count) {
    joined = 0;
    std::vector<std::shared_ptr<PlayedWorker>> workers;
    for (int at = 0; at < count; ++at) {
      workers.push_back(std::make_shared<PlayedWorker>(access_));
      workers.back()->Join(absl::StrCat("w", at), &queue_);
    }
    Await([&] { return joined == count; });
    for (const auto& worker : workers) worker->Work();
  }

  // Root is exempt from the limit.
  void PrepareLimitedUser() {
    const std::string user = absl::StrCat(3'000'000 + getpid());
    box_.Run({"cp", SeedbedPath(), "seedbed"});
    box_.Run({"chown", "-R", user, ".."});
    program_ = {"prlimit", "--nproc=256", "setpriv", "--clear-groups", "--reuid",
                user,      "--regid",     user,      "./seedbed"};
    std::puts("the coordinator is under ulimit -u 256");
  }

  void StartCoordinator() {
    std::vector<std::string> line = program_;
    line.insert(line.end(), {"coordinator", "--listen", "127.0.0.1:0", "--http", "off"});
    coordinator_ = box_.StartProgram(line);
    Await([&] { return absl::StrContains(coordinator_->Err(), "is listening"); });
    access_ = ReadAccess(access_path_).value();
  }

  // By the command, since a call from this process would queue behind all its workers' traffic.
  void CancelOverTls() {
    box_.SetEnv("SEEDBED_HOME", box_.Path("elsewhere"));  // Hides the local socket.
    const ProcessResult result = box_.Seedbed({"cancel", "r", "--access", access_path_});
    if (!absl::StrContains(result.err, "stopping run r")) Abandon(result.err);
  }

  template <typename Request, typename Response>
  void Call(grpc::Status (pb::Runs::Stub::*method)(grpc::ClientContext*, const Request&, Response*),
            const Request& request) {
    grpc::ClientContext context;
    Authorize(access_, &context);
    Response response;
    const grpc::Status status =
        (*pb::Runs::NewStub(Dial(access_)).*method)(&context, request, &response);
    if (!status.ok()) Abandon(status.error_message());
  }

  int64_t PeakBytes() const { return 1024 * StatusField("VmHWM:"); }

  int64_t StatusField(const std::string& name) const {
    const std::string status =
        ReadFile(absl::StrCat("/proc/", coordinator_->pid(), "/status")).value();
    return std::stol(status.substr(status.find(name) + name.size()));
  }

  Sandbox box_;
  const std::string access_path_ =
      JoinPath(*GetEnv(box_.environment(), "SEEDBED_HOME"), "access.json");
  std::vector<std::string> program_ = {SeedbedPath()};
  std::unique_ptr<Process> coordinator_;
  Access access_;
  // Never destroyed, since its thread is never stopped.
  grpc::CompletionQueue& queue_ = *new grpc::CompletionQueue();
};

}  // namespace
}  // namespace seedbed

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  seedbed::RaiseDescriptorLimit();
  seedbed::Bench().Run(argc > 1 ? std::stoi(argv[1]) : 1000,
                       argc > 2 ? std::stoi(argv[2]) : 1'000'000);
  std::fflush(stdout);
  std::_Exit(0);  // The workers' thread is still about.
}
