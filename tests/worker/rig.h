// A real `seedbed worker`, joined over gRPC to a coordinator whose every word the test chooses.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class Rig {
 public:
  // `name` is the worker's. Rigs in one sandbox are separate pools on one host.
  explicit Rig(Sandbox* sandbox, const std::string& name = "w");
  ~Rig();

  // Starts the worker, or a successor, and waits for its Hello. `prefix` goes before the program.
  pb::Hello Join(const std::vector<std::string>& flags = {"--cpus", "8", "--gpus", "0"},
                 std::vector<std::string> prefix = {});
  Process& worker() { return *worker_; }
  // Breaks the stream, and waits for the next Hello.
  pb::Hello Reconnect();

  // A new task of the run in `run/`: sh runs `script` in the sandbox, with a long grace.
  pb::Launch Task(const std::string& script);
  // The next attempt at the same task.
  static pb::Launch Retry(pb::Launch launch);

  void Start(const pb::Launch& launch);
  void Stop(const pb::Launch& launch, pb::Stop::Mode mode = pb::Stop::MODE_GRACEFUL);
  void Acknowledge(const pb::Launch& launch);

  // These look at all that the current stream has carried, and fail the test if it never comes.
  pb::WorkerMessage Await(const std::function<bool(const pb::WorkerMessage&)>& wanted);
  pb::Attempt AwaitRunning(const pb::Launch& launch);
  // Its end or refusal.
  pb::AttemptReport AwaitEnd(const pb::Launch& launch);
  pb::AttemptReport Run(const pb::Launch& launch);
  std::vector<pb::WorkerMessage> Heard() const;

  std::string Stdout(const pb::Launch& launch) const;
  // Waits until the task has printed "ready".
  void AwaitReady(const pb::Launch& launch) const;

 private:
  class Server;
  pb::Hello AwaitHello(int after_streams);

  Sandbox& sandbox_;
  const std::string name_;
  const std::unique_ptr<Server> server_;
  std::unique_ptr<Process> worker_;
  pb::Launch template_;
};

// Puts a scripted nvidia-smi on the sandbox's PATH, which logs its calls in `smi/calls`. It prints
// the file `smi/apps` for --query-compute-apps and `smi/list` for -L. It answers --query-gpu from
// `smi/gpus`, and then exits with `smi/status`. A card's line there is "INDEX, UUID, TOTAL_MIB,
// FREE_MIB, UTILIZATION, NAME[, COMPUTE_MODE[, MIG_MODE]]", and other lines are printed as they
// are. The driver keeps `smi/reserved` MiB of each card.
void ScriptNvidiaSmi(Sandbox* sandbox, const std::string& gpus);

}  // namespace seedbed
