#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "coordinator/drivers/ssh/session.h"
#include "coordinator/engine/engine.h"

namespace seedbed::ssh {

// Keeps a tunnel open to each host of one run, and so makes workers appear. Thread-safe.
class Driver {
 public:
  // Starts a thread for each host. It first uses the one of `sessions` that is that host's, if one
  // is. `serve` is given a socket that leads to a worker.
  Driver(Engine& engine, const pb::RunSpec& spec, std::vector<Session> sessions,
         std::function<void(Fd)> serve);
  // The workers and their trainers go on.
  ~Driver();

  // For when the run has ended: has the workers tidy up and leave, and waits some seconds for that.
  void Dismiss();

 private:
  void KeepInTouch(const std::string& host, std::optional<Session> first);
  // Returns why the tunnel has closed, or never opened.
  absl::Status Serve(Session& session);
  // Shows why the host is out of touch; with "", that it is not.
  void Note(const std::string& host, const std::string& trouble);

  Engine& engine_;
  const std::function<void(Fd)> serve_;
  const Session::GiveUp give_up_;
  pb::Invitation invitation_;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool dismissing_ = false;
  // Hosts that are being invited or served.
  int guests_ = 0;
  std::map<std::string, std::string> troubles_;
  std::vector<std::thread> threads_;
};

}  // namespace seedbed::ssh
