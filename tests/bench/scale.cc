// A real coordinator under very many workers and tasks: `scale_bench [WORKERS [TASKS]]`.
//
// The workers hold real TLS streams over loopback, but start no processes: each reports a task as
// succeeded as soon as it is given it.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "common/os/files.h"
#include "common/rpc/channel.h"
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

void PlayStream(const Access& access, const std::string& name) {
  const auto stub = pb::Workers::NewStub(Dial(access));
  grpc::ClientContext context;
  Authorize(access, &context);
  context.set_wait_for_ready(true);
  const auto stream = stub->Join(&context);
  pb::WorkerMessage message;
  message.mutable_hello()->set_protocol(kWorkerProtocol);
  message.mutable_hello()->set_instance(name);
  *message.mutable_hello()->mutable_machine() = MakeMachine(name, kCpusEach, 0);
  stream->Write(message);
  for (pb::CoordinatorMessage order; stream->Read(&order);) {
    joined += order.has_welcome();
    if (!order.has_start()) continue;
    ++placed;
    *message.mutable_report()->mutable_key() = order.start().key();
    message.mutable_report()->set_phase(pb::AttemptReport::PHASE_ENDED);
    message.mutable_report()->mutable_attempt()->set_outcome(pb::OUTCOME_SUCCEEDED);
    stream->Write(message);
  }
}

void PlayWorker(const Access& access, const std::string& name) {
  while (true) PlayStream(access, name);
}

class Bench {
 public:
  void Run(int workers, int tasks) {
    StartCoordinator();
    const int64_t empty_bytes = PeakBytes();
    pb::SubmitRequest submit;
    *submit.mutable_spec() = MakeSpec({.seeds = tasks});
    submit.mutable_spec()->set_dir(box_.Path("run"));
    submit.add_environment("PADDING=" + std::string(2000, 'x'));
    RunWriter(box_.Path("run")).Mark("r").IgnoreError();
    Time("submitted, with run.json", [&] { Call(&pb::Runs::Stub::Submit, submit); });
    std::printf("%-32s %8ld bytes\n", "peak memory for a queued task",
                (PeakBytes() - empty_bytes) / tasks);

    for (int at = 0; at < workers; ++at)
      std::thread(PlayWorker, access_, absl::StrCat("w", at)).detach();
    Time("all workers joined", [&] { Await([&] { return joined == workers; }); });
    const int64_t before = placed;
    std::this_thread::sleep_for(std::chrono::seconds(kSecondsOfPlacing));
    std::printf("%-32s %8ld\n", "placements a second", (placed - before) / kSecondsOfPlacing);

    coordinator_.reset();
    Time("killed, and serving again", [&] {
      StartCoordinator();
      Call(&pb::Runs::Stub::GetStatus, pb::GetStatusRequest());
    });
    Time("all workers back", [&] { Await([&] { return joined >= 2 * workers; }); });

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
    std::fprintf(stderr, "%s\n%s", why.c_str(), coordinator_->Err().c_str());
    coordinator_.reset();
    std::_Exit(1);
  }

  void StartCoordinator() {
    coordinator_ = box_.Start({"coordinator", "--listen", "127.0.0.1:0", "--http", "off"});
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

  int64_t PeakBytes() const {
    const std::string status =
        ReadFile(absl::StrCat("/proc/", coordinator_->pid(), "/status")).value();
    return 1024 * std::stol(status.substr(status.find("VmHWM:") + 6));
  }

  Sandbox box_;
  const std::string access_path_ =
      JoinPath(*GetEnv(box_.environment(), "SEEDBED_HOME"), "access.json");
  std::unique_ptr<Process> coordinator_;
  Access access_;
};

}  // namespace
}  // namespace seedbed

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  seedbed::Bench().Run(argc > 1 ? std::stoi(argv[1]) : 1000,
                       argc > 2 ? std::stoi(argv[2]) : 1'000'000);
  std::fflush(stdout);
  std::_Exit(0);  // The workers' threads are still about.
}
