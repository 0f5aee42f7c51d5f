// `seedbed dashboard`: the coordinator's pages, for runs that have no coordinator.
#include <unistd.h>

#include <csignal>
#include <memory>
#include <optional>
#include <string>

#include "cli/client/connection.h"
#include "cli/client/dashboard_note.h"
#include "cli/client/dashboard_source.h"
#include "cli/client/serving.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "common/base/log.h"
#include "common/os/environment.h"
#include "coordinator/http/sign_in.h"
#include "coordinator/http/site.h"

namespace seedbed {
namespace {

constexpr int kDefaultDashboardPort = 7481;

struct DashboardOptions {
  ClientOptions client;
  std::optional<Endpoint> http;
  bool link = false;
};

// clang-format off
FlagTable DashboardFlags(DashboardOptions* options) {
  return FlagTable{
      {"http", as::kEndpoint, "HOST:PORT",
       absl::StrCat("where to serve (default: 127.0.0.1, on ", kDefaultDashboardPort, " if that is free)"), &options->http},
      {"link", as::kSwitch, "", "serve nothing; print a link to the coordinator's dashboard, else to the one that you have running", &options->link},
  } + ConnectionFlags(&options->client);
}
// clang-format on

void PrintLink(const std::string& url, const std::string& token, const std::string& remark) {
  PrintResult(http::SignInLink(url, token) + "\n");
  PrintNote(absl::StrCat("This link signs one browser in, within ", http::kSignInMinutes,
                         " minutes.", remark, "\n"));
  if (const std::string tunnel = TunnelCommand(url); !tunnel.empty()) {
    PrintNote(absl::StrCat("On your own computer, first run: ", tunnel, "\n"));
  }
}

absl::StatusOr<int> PrintAnotherLink(const DashboardOptions& options, const Args& args) {
  if (!args.positional().empty() || options.http) {
    return Invalid("--link serves nothing, so it takes no RUN and no --http");
  }
  const absl::StatusOr<Access> access = ReadAccess(options.client);
  if (access.ok() && !access->http_url.empty()) {
    PrintLink(access->http_url, access->token, "");
    return 0;
  }
  if (const std::optional<DashboardNote> running = FindDashboardNote()) {
    PrintLink(running->url, running->token, "");
    return 0;
  }
  if (absl::IsNotFound(access.status())) {
    return Invalid(access.status().message(),
                   "; with no coordinator, run 'seedbed dashboard' without --link");
  }
  RETURN_IF_ERROR(access.status());
  return Invalid("the coordinator of ", AccessPath(options.client),
                 " serves no HTTP; run 'seedbed dashboard' without --link");
}

absl::StatusOr<int> RunDashboard(const DashboardOptions& options, const Args& args) {
  if (options.link) return PrintAnotherLink(options, args);
  Endpoint endpoint = options.http.value_or(Endpoint{"127.0.0.1"});
  // The dashboard has nothing to save, so it need not wait for a file or a coordinator that hangs.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { _exit(0); });
  ASSIGN_OR_RETURN(const std::unique_ptr<http::Source> source,
                   WatchRuns(options.client, args.positional()));
  // These tokens die with this process, so an open page gives nothing to the port's next owner.
  const Credentials credentials = Credentials::Plain();
  http::Site site(*source, {.credentials = credentials});
  ASSIGN_OR_RETURN(endpoint.port,
                   ListenOnUsualPort(endpoint, options.http ? 0 : kDefaultDashboardPort,
                                     [&](const Endpoint& at) { return site.Listen(at); }));
  if (const std::string warning = PlainHttpWarning(endpoint); !warning.empty()) {
    LogWarning(warning, "; an SSH tunnel to the default address is safer");
  }
  if (endpoint.is_wildcard()) endpoint.host = HostName();
  const std::string url = "http://" + endpoint.ToString();
  const absl::StatusOr<Fd> note = LeaveDashboardNote({url, credentials.token});
  PrintLink(url, credentials.token,
            " The page's Share button makes more. Ctrl-C stops the dashboard, and no run.");
  while (true) pause();
}

}  // namespace

Subcommand DashboardCommand() {
  return {
      .name = "dashboard",
      .summary = "show runs in a browser: seeds, curves, comparisons and logs",
      .usage = {"[RUN...] [flags]", "--link"},
      .description =
          "Serves those runs, or all of yours and the cluster's, live or ended, and prints a\n"
          "link that signs in. A coordinator serves the same pages itself.\n\n"
          "  seedbed dashboard\n"
          "  seedbed dashboard runs/baseline runs/ablation\n",
      .handler = Handle(DashboardFlags, RunDashboard),
  };
}

}  // namespace seedbed
