// `seedbed workers`: listing a cluster's workers, and taking them out of use.
#include <unistd.h>

#include <map>

#include "absl/strings/str_join.h"
#include "cli/client/connection.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/tables.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable WorkersFlags(QueryOptions* options) {
  return FlagTable{
      {"json", as::kSwitch, "", "print them as JSON", &options->json},
  } + AccessFlags(&options->client);
}
// clang-format on

absl::StatusOr<int> ListWorkers(Client& cluster, bool json) {
  ASSIGN_OR_RETURN(const pb::PoolStatus pool, cluster.GetStatus());
  if (json) {
    PrintResult(JsonText(Json::Object{{"workers", ToJson(pool)["workers"]}}));
  } else if (pool.workers().empty()) {
    PrintNote("No worker has joined; run 'seedbed worker' on each machine.\n");
  } else {
    const follow::Style style = follow::Style::Of(STDOUT_FILENO);
    PrintResult(absl::StrJoin(follow::WorkerTable(pool, pool.workers_size(), style), "\n") + "\n");
  }
  return 0;
}

absl::StatusOr<int> RunWorkers(const QueryOptions& options, const Args& args) {
  using Request = pb::ManageWorkerRequest;
  const std::map<std::string, Request::Action> actions = {{"drain", Request::ACTION_DRAIN},
                                                          {"undrain", Request::ACTION_UNDRAIN},
                                                          {"forget", Request::ACTION_FORGET}};
  const Words& words = args.positional();
  if (!words.empty() && (words.size() < 2 || !actions.contains(words[0]))) {
    return Invalid("say 'seedbed workers drain NAME', or undrain, or forget");
  }
  if (options.client.address == "local")
    return Invalid("only a cluster has workers; leave out --address");
  ASSIGN_OR_RETURN(const std::shared_ptr<Client> cluster, FindCluster(options.client));
  if (cluster == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("there is no cluster: ", AccessPath(options.client),
                     " does not exist; 'seedbed coordinator' starts one"));
  }
  for (size_t at = 1; at < words.size(); ++at) {
    Request request;
    request.set_action(actions.at(words[0]));
    request.set_name(ValidUtf8(words[at]));
    RETURN_IF_ERROR(cluster->ManageWorker(request));
  }
  return ListWorkers(*cluster, options.json);
}

}  // namespace

Subcommand WorkersCommand() {
  return {
      .name = "workers",
      .summary = "list a cluster's workers; drain, undrain or forget one",
      .usage = {"[--json]", "drain|undrain|forget NAME..."},
      .description =
          "A drained worker finishes what it has and gets no more, even after it restarts.\n"
          "'undrain' also takes back one that was set aside. 'forget' is for a machine that is\n"
          "gone for good: its seeds restart elsewhere without waiting for the timeout.\n\n"
          "  seedbed workers drain node3\n",
      .handler = Handle(WorkersFlags, RunWorkers)};
}

}  // namespace seedbed
