// `seedbed dashboard`: the coordinator's pages, for runs that have no coordinator.
#include <unistd.h>

#include <csignal>
#include <memory>
#include <string>

#include "cli/client/connection.h"
#include "cli/client/dashboard_source.h"
#include "cli/client/serving.h"
#include "cli/flags/subcommand.h"
#include "common/os/environment.h"
#include "coordinator/http/sign_in.h"
#include "coordinator/http/site.h"

namespace seedbed {
namespace {

constexpr int kDefaultDashboardPort = 7481;

void PrintLink(const std::string& url, const std::string& token, const std::string& remark) {
  PrintResult(http::SignInLink(url, token) + "\n");
  PrintNote(absl::StrCat("This link signs one browser in, within ", http::kSignInMinutes,
                         " minutes.", remark, "\n"));
  if (const std::string tunnel = TunnelCommand(url); !tunnel.empty()) {
    PrintNote(absl::StrCat("On your own computer, first run: ", tunnel, "\n"));
  }
}

absl::StatusOr<int> PrintCoordinatorLink(const Args& args) {
  if (!args.positional().empty() || args.Has("http")) {
    return Invalid("--link serves nothing, so it takes no RUN and no --http");
  }
  const absl::StatusOr<Access> access = ReadAccess(args);
  if (absl::IsNotFound(access.status())) {
    return Invalid(access.status().message(),
                   "; with no coordinator, run 'seedbed dashboard' without --link");
  }
  RETURN_IF_ERROR(access.status());
  if (access->http_url.empty()) {
    return Invalid("the coordinator of ", AccessPath(args),
                   " serves no HTTP; run 'seedbed dashboard' without --link");
  }
  PrintLink(access->http_url, access->token, "");
  return 0;
}

absl::StatusOr<int> RunDashboard(const Args& args) {
  if (args.Has("link")) return PrintCoordinatorLink(args);
  ASSIGN_OR_RETURN(Endpoint endpoint, args.Get("http", ParseEndpoint, "127.0.0.1"));
  // It has nothing to save, so it need not wait for a file or a coordinator that hangs.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { _exit(0); });
  ASSIGN_OR_RETURN(const std::unique_ptr<http::Source> source, WatchRuns(args));
  // They end with this process, so whoever has its port next learns nothing from an open page.
  const Credentials credentials = Credentials::Plain();
  http::Site site(*source, {.credentials = credentials});
  ASSIGN_OR_RETURN(endpoint.port,
                   ListenOnUsualPort(endpoint, args.Has("http") ? 0 : kDefaultDashboardPort,
                                     [&](const Endpoint& at) { return site.Listen(at); }));
  WarnOfPlainHttp(endpoint, "an SSH tunnel to the default address is safer");
  if (endpoint.is_wildcard()) endpoint.host = HostName();
  PrintLink("http://" + endpoint.ToString(), credentials.token,
            " Ctrl-C stops the dashboard, and no run.");
  while (true) pause();
}

}  // namespace

Subcommand DashboardCommand() {
  return {
      .name = "dashboard",
      .summary = "show runs in a browser: seeds, curves, comparisons and logs",
      .usage = {"[RUN...] [flags]", "--link"},
      .description =
          "Serves those runs, or all that 'seedbed status' lists, live or ended, and prints a\n"
          "link that signs in. A coordinator serves the same pages itself.\n\n"
          "  seedbed dashboard\n"
          "  seedbed dashboard runs/baseline runs/ablation\n",
      .flags =
          FlagTable{
              {.name = "http",
               .value = "HOST:PORT",
               .help = "where to serve (default: 127.0.0.1, on 7481 if that is free)"},
              {.name = "link",
               .help = "serve nothing; print a link to the coordinator's own dashboard"},
          } +
          ConnectionFlags(),
      .run = RunDashboard,
  };
}

}  // namespace seedbed
