// `seedbed coordinator`: the daemon of a cluster.
#include "coordinator/coordinator.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "cli/client/local_socket.h"
#include "cli/client/serving.h"
#include "cli/flags/subcommand.h"
#include "common/base/endpoint.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "common/os/files.h"
#include "common/os/signals.h"
#include "common/rpc/access.h"
#include "coordinator/http/sign_in.h"
#include "coordinator/http/site.h"
#include "coordinator/http/telemetry.h"
#include "worker/daemon/init.h"

namespace seedbed {
namespace {

constexpr int kDefaultGrpcPort = 7420;
constexpr int kDefaultHttpPort = 7480;

absl::StatusOr<Fd> LockHome(const std::string& home) {
  RETURN_IF_ERROR(MakeDirectories(home, 0700));
  const std::string path = JoinPath(home, "coordinator.lock");
  absl::StatusOr<Fd> lock = LockFile(path, 0600);
  if (absl::IsAlreadyExists(lock.status())) {
    return Invalid("another coordinator (", ReadFile(path).value_or(""), ") is using ", home,
                   "; stop it, or give this one a SEEDBED_HOME of its own");
  }
  if (lock.ok() && ftruncate(lock->get(), 0) == 0) {
    WriteAll(lock->get(), absl::StrCat("pid ", getpid(), " on ", HostName()), path).IgnoreError();
  }
  return lock;
}

absl::StatusOr<Credentials> KeepCredentials(const std::string& path, bool rotate) {
  if (!rotate && Exists(path)) return Credentials::Load(path);
  ASSIGN_OR_RETURN(Credentials made, Credentials::Generate());
  RETURN_IF_ERROR(made.Save(path));
  return made;
}

// Where no port is named it keeps its last one, so that copies of the access file stay valid.
absl::StatusOr<int> ListenAsBefore(const Endpoint& endpoint, const absl::StatusOr<Endpoint>& last,
                                   int first_port,
                                   absl::FunctionRef<absl::StatusOr<int>(const Endpoint&)> listen) {
  ASSIGN_OR_RETURN(const int port,
                   ListenOnUsualPort(endpoint, last.ok() ? last->port : first_port, listen));
  if (endpoint.port == 0 && last.ok() && port != last->port) {
    LogWarning("port ", last->port, " is taken; copies of access.json must be made anew");
  }
  return port;
}

// Returns the site's URL. `advertised` is the name of this machine.
absl::StatusOr<std::string> ServeHttp(const Args& args, Endpoint endpoint, const Access& last,
                                      const std::string& advertised, http::Site& site) {
  ASSIGN_OR_RETURN(endpoint.port,
                   ListenAsBefore(endpoint, EndpointOfUrl(last.http_url),
                                  args.Has("http") ? 0 : kDefaultHttpPort,
                                  [&](const Endpoint& at) { return site.Listen(at); }));
  if (!args.Has("http-tls")) WarnOfPlainHttp(endpoint, "--http-tls encrypts it");
  if (endpoint.is_wildcard()) endpoint.host = advertised;
  return (args.Has("http-tls") ? "https://" : "http://") + endpoint.ToString();
}

// A link that signs in goes only to a terminal, since others may read a log.
void AnnounceDashboard(const Access& access) {
  LogInfo("the dashboard is at ",
          isatty(STDERR_FILENO) != 0 ? http::SignInLink(access.http_url, access.token)
                                     : access.http_url,
          " ('seedbed dashboard --link' prints a fresh link that signs in)");
}

absl::Status Publish(const std::string& home, const Credentials& credentials,
                     const Access& access) {
  RETURN_IF_ERROR(WriteFileAtomically(JoinPath(home, "read.token"), credentials.read_token + "\n",
                                      {.mode = 0600}));
  RETURN_IF_ERROR(WriteFileAtomically(JoinPath(home, "certificate.pem"), credentials.certificate));
  return WriteAccess(DefaultAccessPath(),
                     access);  // Last: those who wait for it may need the others.
}

// Each worker and each follower takes a descriptor.
void RaiseDescriptorLimit() {
  rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Each worker has two threads here, which mostly wait. Since Linux 6.17 a process's table of
// waiters is sized by the number of CPUs, and every wake-up would search hundreds. Older kernels
// refuse this.
void WidenFutexTable() {
  constexpr int kFutexHash = 78;  // PR_FUTEX_HASH
  constexpr unsigned long kSetSlots = 1;
  prctl(kFutexHash, kSetSlots, 4096UL, 0UL, 0UL);
}

absl::StatusOr<int> RunCoordinator(const Args& args) {
  if (!args.positional().empty()) return Invalid("'", args.positional()[0], "' is not a flag");
  ASSIGN_OR_RETURN(const Endpoint listen, args.Get("listen", ParseEndpoint, "127.0.0.1"));
  ASSIGN_OR_RETURN(const int64_t timeout_ms, args.Get("worker-timeout", ParseDurationMs, 300'000));
  if (timeout_ms < 100) return Invalid("--worker-timeout must be at least 0.1s");
  const std::string host = args.Get("advertise", listen.is_wildcard() ? HostName() : listen.host);
  const bool serve_http = args.Get("http") != "off";
  ASSIGN_OR_RETURN(const Endpoint http_endpoint,
                   serve_http ? args.Get("http", ParseEndpoint, "127.0.0.1") : Endpoint());

  ServeAsInitIfFirst();
  const std::string home = SeedbedHome();
  ASSIGN_OR_RETURN(const Fd lock, LockHome(home));
  ASSIGN_OR_RETURN(
      const Credentials credentials,
      KeepCredentials(JoinPath(home, "credentials.json"), args.Has("rotate-credentials")));
  const SignalQueue signals({SIGINT, SIGTERM});
  std::signal(SIGHUP, SIG_IGN);
  RaiseDescriptorLimit();
  WidenFutexTable();
  http::Telemetry telemetry;
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Coordinator> coordinator,
      Coordinator::Start({.lifetime = Lifetime::kStanding,
                          .database = JoinPath(home, "coordinator.db"),
                          .credentials = credentials,
                          .worker_timeout_ms = timeout_ms,
                          .observers = {std::bind_front(&http::Telemetry::Observe, &telemetry)}}));
  const Access last = ReadAccess(DefaultAccessPath()).value_or(Access());
  ASSIGN_OR_RETURN(
      const int port,
      ListenAsBefore(listen, ParseEndpoint(last.address), args.Has("listen") ? 0 : kDefaultGrpcPort,
                     [&](const Endpoint& at) { return coordinator->Listen(at.ToString()); }));
  Access access{.address = Endpoint{host, port}.ToString(),
                .certificate = credentials.certificate,
                .token = credentials.token};
  if (const absl::StatusOr<std::string> local = PrepareLocalSocket(access); local.ok()) {
    coordinator->Listen(*local).IgnoreError();  // Commands can do without.
  }
  const std::unique_ptr<http::Source> source = http::PoolViewSource(coordinator->pool());
  http::Site site(*source,
                  {.credentials = credentials, .tls = args.Has("http-tls"), .metrics = [&] {
                     return telemetry.Render(coordinator->pool().Workers());
                   }});
  if (serve_http) {
    ASSIGN_OR_RETURN(access.http_url,
                     ServeHttp(args, http_endpoint, last, args.Get("advertise", HostName()), site));
  }
  RETURN_IF_ERROR(Publish(home, credentials, access));
  coordinator->Advertise(access);
  LogInfo("seedbed ", Version(), " is listening at ", access.address, "; workers and clients need ",
          DefaultAccessPath());
  if (serve_http) AnnounceDashboard(access);

  signals.Take(/*timeout_ms=*/-1);
  LogInfo("stopping; running tasks go on");
  if (!site.Stop()) {
    LogWarning("not waiting for a file that hangs");
    _exit(0);
  }
  return 0;
}

}  // namespace

Subcommand CoordinatorCommand() {
  return {
      .name = "coordinator",
      .summary = "run the daemon that schedules a cluster",
      .usage = {"[flags]"},
      .description =
          "Keeps its state in SEEDBED_HOME, and writes there the access.json that workers and\n"
          "clients need. It can be stopped or killed at any time: training goes on.\n\n"
          "  seedbed coordinator --listen 0.0.0.0:7420\n",
      .flags =
          {
              {.name = "listen",
               .value = "HOST:PORT",
               .help = "where to serve workers and clients (default: 127.0.0.1, on the port it "
                       "last had, else 7420)"},
              {.name = "http",
               .value = "HOST:PORT",
               .help =
                   "where to serve the dashboard, the HTTP API and /metrics, or 'off' (default: "
                   "127.0.0.1, on the port it last had, else 7480)"},
              {.name = "http-tls",
               .help = "serve those over TLS, with SEEDBED_HOME/certificate.pem"},
              {.name = "advertise",
               .value = "HOST",
               .help = "the name that others reach it by (default: the --listen host, or this "
                       "machine's name)"},
              {.name = "worker-timeout",
               .value = "DURATION",
               .help = "how long a worker and its tasks' leases may be silent before the tasks "
                       "restart elsewhere (default: 5m)"},
              {.name = "rotate-credentials",
               .help = "make a new certificate and tokens; the old access files stop working"},
          },
      .run = RunCoordinator,
  };
}

}  // namespace seedbed
