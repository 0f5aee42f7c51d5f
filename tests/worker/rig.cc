#include "tests/worker/rig.h"

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <csignal>
#include <mutex>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rpc/access.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_writer.h"
#include "seedbed/v1/workers.grpc.pb.h"
#include "worker/core/worker_core.h"

namespace seedbed {

class Rig::Server : public pb::Workers::Service {
 public:
  using Stream = grpc::ServerReaderWriter<pb::CoordinatorMessage, pb::WorkerMessage>;

  explicit Server(const std::string& address) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials());
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
  }
  ~Server() override { server_->Shutdown(std::chrono::system_clock::now()); }

  grpc::Status Join(grpc::ServerContext* context, Stream* stream) override {
    for (pb::WorkerMessage message; stream->Read(&message);) {
      const std::lock_guard lock(mutex_);
      if (message.has_hello()) {
        context_ = context;
        stream_ = stream;
        heard_.clear();
        ++streams_;
        pb::CoordinatorMessage welcome;
        welcome.mutable_welcome();
        stream->Write(welcome);
      }
      if (stream_ == stream) heard_.push_back(message);
    }
    const std::lock_guard lock(mutex_);
    if (stream_ == stream) stream_ = nullptr;
    return grpc::Status::OK;
  }

  void Send(const pb::CoordinatorMessage& message) {
    const std::lock_guard lock(mutex_);
    ASSERT_NE(stream_, nullptr);
    stream_->Write(message);
  }
  void HangUp() {
    const std::lock_guard lock(mutex_);
    ASSERT_NE(stream_, nullptr);
    context_->TryCancel();
  }
  std::vector<pb::WorkerMessage> Heard() {
    const std::lock_guard lock(mutex_);
    return heard_;
  }
  int streams() {
    const std::lock_guard lock(mutex_);
    return streams_;
  }

 private:
  std::mutex mutex_;
  grpc::ServerContext* context_ = nullptr;
  Stream* stream_ = nullptr;
  std::vector<pb::WorkerMessage> heard_;
  int streams_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

Rig::Rig(Sandbox* sandbox, const std::string& name)
    : sandbox_(*sandbox),
      name_(name),
      server_(std::make_unique<Server>("unix:" + sandbox->Path(name + ".sock"))) {
  EXPECT_OK(WriteAccess(sandbox->Path(name + ".json"),
                        {.address = "unix:" + sandbox->Path(name + ".sock"), .token = "t"}));
  template_.mutable_key()->set_run_id(RandomId());
  template_.set_number(1);
  template_.set_run_dir(sandbox->Path(name == "w" ? "run" : "run-" + name));
  template_.set_working_dir(sandbox->Path());
  template_.mutable_resources()->set_cpu_millis(1000);
  template_.mutable_stop()->set_signal(SIGINT);
  template_.mutable_stop()->set_grace_ms(600'000);
  for (const std::string& entry : sandbox->environment()) template_.add_environment(entry);
  EXPECT_OK(RunWriter(template_.run_dir()).Mark(template_.key().run_id()));
}

Rig::~Rig() = default;

pb::Hello Rig::Join(const std::vector<std::string>& flags, std::vector<std::string> prefix) {
  const int streams = server_->streams();
  std::vector<std::string> args = std::move(prefix);
  args.insert(args.end(), {SeedbedPath(), "worker", "--name", name_, "--access", name_ + ".json"});
  args.insert(args.end(), flags.begin(), flags.end());
  worker_.reset();
  worker_ = sandbox_.StartProgram(args);
  return AwaitHello(streams);
}

pb::Hello Rig::Reconnect() {
  const int streams = server_->streams();
  server_->HangUp();
  return AwaitHello(streams);
}

pb::Hello Rig::AwaitHello(int after_streams) {
  if (Eventually([&] { return server_->streams() > after_streams; })) return Heard()[0].hello();
  ADD_FAILURE() << "no Hello; the worker said: " << worker_->Err();
  return {};
}

pb::Launch Rig::Task(const std::string& script) {
  pb::Launch launch = template_;
  for (const std::string& arg : std::vector<std::string>{"sh", "-c", script}) {
    launch.mutable_command()->add_args(arg);
  }
  launch.set_seed(42 + launch.index());
  launch.mutable_key()->set_task(launch.index());
  template_.set_index(launch.index() + 1);
  return launch;
}

pb::Launch Rig::Retry(pb::Launch launch) {
  launch.set_number(launch.number() + 1);
  launch.mutable_key()->set_placement(launch.key().placement() + 1);
  return launch;
}

void Rig::Start(const pb::Launch& launch) {
  pb::CoordinatorMessage message;
  *message.mutable_start() = launch;
  server_->Send(message);
}

void Rig::Stop(const pb::Launch& launch, pb::Stop::Mode mode) {
  pb::CoordinatorMessage message;
  *message.mutable_stop()->mutable_key() = launch.key();
  message.mutable_stop()->set_mode(mode);
  message.mutable_stop()->set_reason("the test said so");
  server_->Send(message);
}

void Rig::Acknowledge(const pb::Launch& launch) {
  pb::CoordinatorMessage message;
  *message.mutable_acknowledge() = launch.key();
  server_->Send(message);
}

std::vector<pb::WorkerMessage> Rig::Heard() const { return server_->Heard(); }

pb::WorkerMessage Rig::Await(const std::function<bool(const pb::WorkerMessage&)>& wanted) {
  pb::WorkerMessage found;
  EXPECT_TRUE(Eventually([&] {
    for (pb::WorkerMessage& message : Heard()) {
      if (!wanted(message)) continue;
      found = std::move(message);
      return true;
    }
    return false;
  })) << "the worker said: "
      << worker_->Err();
  return found;
}

namespace {

// The report in `message`, or in its Hello, on that attempt.
pb::AttemptReport ReportOn(const pb::Launch& launch, const pb::WorkerMessage& message) {
  for (const pb::AttemptReport& report : message.hello().attempts()) {
    if (KeyName(report.key()) == KeyName(launch.key())) return report;
  }
  if (KeyName(message.report().key()) == KeyName(launch.key())) return message.report();
  return {};
}

}  // namespace

pb::Attempt Rig::AwaitRunning(const pb::Launch& launch) {
  const pb::WorkerMessage message = Await([&](const pb::WorkerMessage& heard) {
    return ReportOn(launch, heard).phase() == pb::AttemptReport::PHASE_RUNNING;
  });
  return ReportOn(launch, message).attempt();
}

pb::AttemptReport Rig::AwaitEnd(const pb::Launch& launch) {
  return ReportOn(launch,
                  Await([&](const auto& heard) { return IsFinal(ReportOn(launch, heard)); }));
}

pb::AttemptReport Rig::Run(const pb::Launch& launch) {
  Start(launch);
  return AwaitEnd(launch);
}

std::string Rig::Stdout(const pb::Launch& launch) const {
  return ReadFile(TaskPlace(launch).Files().stdout_path).value_or("");
}

void Rig::AwaitReady(const pb::Launch& launch) const {
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(Stdout(launch), "ready"); }));
}

void ScriptNvidiaSmi(Sandbox* sandbox, const std::string& gpus) {
  sandbox->Write("smi/gpus", gpus);
  sandbox->Write("smi/apps", "");
  sandbox->Write("smi/reserved", "0");
  sandbox->Write("smi/status", "0");
  sandbox->Write("smi/nvidia-smi", R"sh(#!/bin/sh
cd "${0%/*}" || exit 255
echo "$*" >> calls
case "$*" in
  --query-gpu=*' --format=csv,noheader,nounits')
    awk -F ', ' -v query="${1#*=}" -v reserved="$(cat reserved)" '
      !/^[0-9]/ { print; next }
      {
        v["index"] = $1; v["uuid"] = $2; v["memory.total"] = $3; v["memory.free"] = $4
        v["memory.used"] = $3 ~ /^[0-9]/ ? $3 - $4 - reserved : $3
        v["utilization.gpu"] = $5; v["name"] = $6; v["driver_version"] = "550.54.15"
        v["compute_mode"] = NF > 6 ? $7 : "Default"; v["mig.mode.current"] = NF > 7 ? $8 : "[N/A]"
        count = split(query, fields, ",")
        for (i = 1; i <= count; ++i) {
          if (!(fields[i] in v)) { print "Field " fields[i] " is not a valid field to query."; exit 2 }
          printf "%s%s", v[fields[i]], (i < count ? ", " : "\n")
        }
      }' gpus || exit
    exit "$(cat status)" ;;
  '--query-compute-apps=pid,used_memory --format=csv,noheader,nounits') exec cat apps ;;
  -L) exec cat list ;;
esac
echo 'Invalid combination of input arguments.'
exit 2
)sh");
  sandbox->SetEnv("PATH", absl::StrCat(sandbox->Path("smi"), ":", GetEnv("PATH").value_or("")));
}

}  // namespace seedbed
