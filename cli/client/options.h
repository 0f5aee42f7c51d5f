// What a user can say about where runs are, and where a new one goes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace seedbed {

struct ClientOptions {
  // Use no cluster, even where there is one.
  bool local = false;
  // By default SEEDBED_ACCESS, else the one in SEEDBED_HOME.
  std::optional<std::string> access_file;
  // HOST:PORT replaces the access file's address; "auto" keeps that, and "local" means no cluster.
  std::string address = "auto";
};

// What is absent stays as a resumed run had it, or else gets its usual value.
struct SlurmOptions {
  static constexpr int kUsualMaxWorkers = 8;
  static constexpr int64_t kUsualIdleMinutes = 1;

  std::optional<std::vector<std::string>> sbatch_args;
  std::optional<int> max_workers;
  std::optional<int64_t> idle_timeout_ms;
  std::optional<int> node_gpus;
  // This machine's name for Slurm's nodes.
  std::optional<std::string> advertised;
};

// Likewise.
struct SshOptions {
  static constexpr int64_t kUsualTimeoutMinutes = 5;

  std::optional<std::vector<std::string>> hosts;
  std::optional<int64_t> worker_timeout_ms;
};

// The RUNs of --after and --each, as they were typed.
struct NamedSources {
  bool empty() const { return after.empty() && each.empty(); }

  std::vector<std::string> after;
  std::string each;
};

struct PoolOptions {
  ClientOptions client;
  // Either of these replaces what would be detected, and keeps the run on this machine unless
  // `ssh` names hosts.
  std::optional<int64_t> local_cpu_millis;
  std::optional<int> local_gpus;
  SlurmOptions slurm;
  SshOptions ssh;
};

}  // namespace seedbed
