// `seedbed coordinator`: the daemon of a cluster.
#include "coordinator/coordinator.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "cli/client/local_socket.h"
#include "cli/client/serving.h"
#include "cli/client/sources.h"
#include "cli/flags/subcommand.h"
#include "common/base/endpoint.h"
#include "common/base/log.h"
#include "common/base/version.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/os/network.h"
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

struct DaemonOptions {
  // Where absent, loopback on the port that the coordinator last had.
  std::optional<Endpoint> listen;
  std::optional<Endpoint> http;
  bool serve_http = true;
  bool http_tls = false;
  std::optional<std::string> advertised;
  int64_t worker_timeout_ms = 0;
  bool rotate_credentials = false;
};

absl::StatusOr<std::optional<Endpoint>> ParseEndpointOrOff(absl::string_view text) {
  if (text == "off") return std::nullopt;
  return ParseEndpoint(text);
}

// clang-format off
FlagTable CoordinatorFlags(DaemonOptions* options) {
  constexpr FlagType<std::optional<Endpoint>> kEndpointOrOff = {Form::kWord, as::ParsedBy<ParseEndpointOrOff>};
  return {
      {"listen", as::kEndpoint, "HOST:PORT",
       absl::StrCat("where to serve workers and clients (default: 127.0.0.1, on the port it last had, else ", kDefaultGrpcPort, ")"),
       &options->listen},
      {"http", kEndpointOrOff, "HOST:PORT",
       absl::StrCat("where to serve the dashboard, the HTTP API and /metrics, or 'off' (default: 127.0.0.1, on the port it last had, else ", kDefaultHttpPort, ")"),
       [=](const std::optional<Endpoint>& at) { options->http = at; options->serve_http = at.has_value(); }},
      {"http-tls", as::kSwitch, "", "serve those over TLS, with SEEDBED_HOME/certificate.pem", &options->http_tls},
      {"advertise", as::kText, "HOST", "the name that others reach it by (default: the --listen host, or this machine's name)",
       &options->advertised},
      {"worker-timeout", as::kDurationMs, "DURATION",
       "how long a worker and its tasks' leases may be silent before the tasks restart elsewhere (default: {default})",
       &options->worker_timeout_ms, {.fallback = "5m"}},
      {"rotate-credentials", as::kSwitch, "", "make a new certificate and tokens; the old access files stop working",
       &options->rotate_credentials},
  };
}
// clang-format on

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

// Where no port is named the coordinator keeps its last one, so that copies of the access file stay
// valid.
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

// Returns the site's URL.
absl::StatusOr<std::string> ServeHttp(const DaemonOptions& options, const Access& last,
                                      http::Site& site) {
  Endpoint endpoint = options.http.value_or(Endpoint{"127.0.0.1"});
  ASSIGN_OR_RETURN(
      endpoint.port,
      ListenAsBefore(endpoint, EndpointOfUrl(last.http_url), options.http ? 0 : kDefaultHttpPort,
                     [&](const Endpoint& at) { return site.Listen(at); }));
  const std::string warning = options.http_tls ? "" : PlainHttpWarning(endpoint);
  if (!warning.empty()) LogWarning(warning, "; --http-tls encrypts it");
  if (endpoint.is_wildcard()) endpoint.host = options.advertised.value_or(HostName());
  return (options.http_tls ? "https://" : "http://") + endpoint.ToString();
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
  Access guest = access;
  guest.token = credentials.GuestToken();
  guest.http_url.clear();
  RETURN_IF_ERROR(WriteAccess(JoinPath(home, "guest.json"), guest));
  // Written last, since whoever waits for the access file may need the others.
  return WriteAccess(DefaultAccessPath(), access);
}

// Each worker has two threads here, which mostly wait. Since Linux 6.17 a process's table of
// waiters is sized by the number of CPUs, and every wake-up would search hundreds. Older kernels
// refuse this.
void WidenFutexTable() {
  constexpr int kFutexHash = 78;  // PR_FUTEX_HASH
  constexpr unsigned long kSetSlots = 1;
  prctl(kFutexHash, kSetSlots, 4096UL, 0UL, 0UL);
}

absl::StatusOr<int> RunCoordinator(const DaemonOptions& options, const Args& args) {
  if (!args.positional().empty()) return Invalid("'", args.positional()[0], "' is not a flag");
  if (options.worker_timeout_ms < 100) return Invalid("--worker-timeout must be at least 0.1s");
  const Endpoint listen = options.listen.value_or(Endpoint{"127.0.0.1"});
  const std::string host =
      options.advertised.value_or(listen.is_wildcard() ? HostName() : listen.host);

  RaiseDescriptorLimit();  // Each worker and each follower takes one.
  RETURN_IF_ERROR(CheckHeadroom(Footprint::kDaemon));
  ServeAsInitIfFirst();
  const std::string home = SeedbedHome();
  ASSIGN_OR_RETURN(const Fd lock, LockHome(home));
  ASSIGN_OR_RETURN(const Credentials credentials,
                   KeepCredentials(JoinPath(home, "credentials.json"), options.rotate_credentials));
  const SignalQueue signals({SIGINT, SIGTERM});
  std::signal(SIGHUP, SIG_IGN);
  WidenFutexTable();
  http::Telemetry telemetry;
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Coordinator> coordinator,
      Coordinator::Start({.lifetime = Lifetime::kStanding,
                          .database = JoinPath(home, "coordinator.db"),
                          .credentials = credentials,
                          .worker_timeout_ms = options.worker_timeout_ms,
                          .observers = {std::bind_front(&http::Telemetry::Observe, &telemetry)},
                          .find_checkpoint = NewestCheckpointIn}));
  const Access last = ReadAccess(DefaultAccessPath()).value_or(Access());
  ASSIGN_OR_RETURN(
      const int port,
      ListenAsBefore(listen, ParseEndpoint(last.address), options.listen ? 0 : kDefaultGrpcPort,
                     [&](const Endpoint& at) { return coordinator->Listen(at.ToString()); }));
  Access access{.address = Endpoint{host, port}.ToString(),
                .certificate = credentials.certificate,
                .token = credentials.token};
  if (listen.is_wildcard() && !options.advertised) access.fallback_addresses = OwnAddresses(port);
  if (const absl::StatusOr<std::string> local = PrepareLocalSocket(access); local.ok()) {
    coordinator->Listen(*local).IgnoreError();  // Commands fall back on TCP.
  }
  const std::unique_ptr<http::Source> source = http::PoolViewSource(coordinator->pool());
  http::Site site(*source, {.credentials = credentials, .tls = options.http_tls, .metrics = [&] {
                              return telemetry.Render(coordinator->pool().Workers());
                            }});
  if (options.serve_http) {
    ASSIGN_OR_RETURN(access.http_url, ServeHttp(options, last, site));
  }
  RETURN_IF_ERROR(Publish(home, credentials, access));
  coordinator->Advertise(access);
  LogInfo("seedbed ", Version(), " is listening at ", access.address, "; workers and clients need ",
          DefaultAccessPath());
  if (options.serve_http) AnnounceDashboard(access);

  signals.Take(/*timeout_ms=*/-1);
  LogInfo("stopping; running tasks go on");
  ExitSoon(0);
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
      .handler = Handle(CoordinatorFlags, RunCoordinator),
      .is_daemon = true,
  };
}

}  // namespace seedbed
