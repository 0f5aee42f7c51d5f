#include "cli/client/ssh_hosts.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>
#include <utility>

#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/run_files.h"

namespace seedbed {
namespace {

// How long a host may be silent before the run starts without it, and before it does not start.
constexpr int64_t kStragglerMs = 10'000;
constexpr int64_t kFirstAnswerMs = 60'000;
constexpr size_t kMostHostBytes = 100;

// A machine under two names would be given twice the seeds that it has room for.
absl::Status CheckDistinct(const pb::SshRequest& request,
                           const std::vector<ssh::Session>& sessions) {
  std::map<std::string, std::string> names;
  if (NamesLocalHost(request)) names[ssh::OwnIdentity()] = ssh::kLocalHost;
  for (const ssh::Session& session : sessions) {
    const auto [first, is_new] = names.emplace(session.identity(), session.host());
    if (is_new) continue;
    return Invalid("--ssh: ", first->second, " and ", session.host(), " are one machine; drop one");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<pb::SshRequest>> MakeSshRequest(const SshOptions& options,
                                                             const pb::RunSpec& resumed) {
  if (!options.hosts && !resumed.has_ssh()) {
    if (options.worker_timeout_ms) return Invalid("--worker-timeout needs --ssh");
    return std::nullopt;
  }
  pb::SshRequest request = resumed.ssh();
  if (!resumed.has_ssh()) request.set_worker_timeout_ms(SshOptions::kUsualTimeoutMinutes * 60'000);
  if (options.worker_timeout_ms) request.set_worker_timeout_ms(*options.worker_timeout_ms);
  if (request.worker_timeout_ms() < 100) return Invalid("--worker-timeout must be at least 0.1s");
  if (!options.hosts) return request;
  request.clear_hosts();
  for (const std::string& host : *options.hosts) {
    if (host.empty() || host.size() > kMostHostBytes || host[0] == '-' || host[0] == '.' ||
        Printable(host) != host || host.find(' ') != std::string::npos) {
      return Invalid("--ssh: '", Printable(host),
                     "' is no host; write them as in gpu1,me@gpu2,local, ",
                     "and put ssh's options in its config or in SEEDBED_SSH");
    }
    if (std::ranges::count(request.hosts(), host) > 0)
      return Invalid("--ssh names ", host, " twice");
    request.add_hosts(host);
  }
  if (request.hosts().empty()) return Invalid("--ssh needs a host");
  return request;
}

bool NamesLocalHost(const pb::SshRequest& request) {
  return std::ranges::count(request.hosts(), ssh::kLocalHost) > 0;
}

absl::StatusOr<std::vector<ssh::Session>> ReachHosts(const pb::SshRequest& request) {
  std::vector<std::string> hosts(request.hosts().begin(), request.hosts().end());
  std::erase(hosts, ssh::kLocalHost);
  std::atomic<bool> any_answered = NamesLocalHost(request);
  std::vector<absl::StatusOr<ssh::Session>> results(hosts.size());
  std::vector<std::thread> threads;
  threads.reserve(hosts.size());
  for (size_t at = 0; at < hosts.size(); ++at) {
    threads.emplace_back([&, at] {
      // Only once it is silent, so that nothing is printed over a prompt.
      std::optional<Waiting> waiting;
      results[at] = ssh::Session::Open(
          hosts[at], ssh::Session::Questions::kOnTerminal, [&](int64_t silent_ms) {
            if (silent_ms < 1000) waiting.reset();
            if (silent_ms >= 1000 && !waiting) waiting.emplace("an answer from", hosts[at]);
            return silent_ms > (any_answered ? kStragglerMs : kFirstAnswerMs);
          });
      if (results[at].ok()) any_answered = true;
    });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<ssh::Session> sessions;
  for (size_t at = 0; at < hosts.size(); ++at) {
    if (results[at].ok()) {
      sessions.push_back(*std::move(results[at]));
    } else {
      PrintWarning("cannot use ", hosts[at], ": ", results[at].status().message());
    }
  }
  RETURN_IF_ERROR(CheckDistinct(request, sessions));
  if (any_answered) return sessions;
  return absl::UnavailableError(absl::StrCat(
      "none of the hosts of --ssh can be used; see that 'ssh ", hosts[0], " true' works"));
}

std::string SshStateDir(const std::string& run_id, int generation) {
  return JoinPath(SeedbedHome(), "ssh", absl::StrCat(run_id, ".", generation));
}

bool IsLeftOnHosts(const std::string& run_dir, const std::string& run_id, int generation) {
  if (!Exists(SshStateDir(run_id, generation))) return false;
  const RunFiles files(run_dir);
  const absl::StatusOr<pb::RunSpec> spec = files.LoadSpec();
  const bool is_original = spec.ok() && RealPath(run_dir) == RealPath(spec->dir());
  return is_original && files.IsAbandoned() && !files.SaysEnded();
}

}  // namespace seedbed
