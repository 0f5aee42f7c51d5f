#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/client/ssh_hosts.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/target.h"
#include "cli/follow/wording.h"
#include "cli/terminal/confirm.h"
#include "common/base/glance.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/os/program.h"
#include "common/os/subprocess.h"
#include "common/run/project_dir.h"
#include "common/run/run_filter.h"
#include "common/rundir/run_files.h"

namespace seedbed {
namespace {

constexpr char kUnknownOrigin[] = "a directory that cannot be seen";
constexpr int64_t kTakeBackMs = 300'000;

struct CancelOptions {
  ClientOptions client;
  bool force = false;
  bool yes = false;
};

// clang-format off
FlagTable CancelFlags(CancelOptions* options) {
  return FlagTable{
      {"force", as::kSwitch, "", "kill at once, with no grace", &options->force},
      {"yes", as::kSwitch, "", "do not ask about a run that was started elsewhere", &options->yes, {.aliases = {"-y"}}},
  } + ConnectionFlags(&options->client);
}
// clang-format on

// `last` and a name mean whichever run is the newest, and that may be another project's.
bool MayMeanAnother(const std::string& word, const pb::Run& run) {
  return word == kLastRun || (Printable(word) == run.name() && !run.id().starts_with(word));
}

// Where the run was started, unless that is here or we are in its directory.
std::optional<std::string> FindForeignOrigin(const std::string& dir) {
  Glance<std::optional<std::string>> look(dir, [dir]() -> std::optional<std::string> {
    const absl::StatusOr<pb::RunSpec> spec = RunFiles(dir).LoadSpec();
    if (!spec.ok()) return kUnknownOrigin;
    const std::string here = RealPath(".");
    if (here == RealPath(SubmittedFrom(*spec)) || IsWithin(here, RealPath(dir)))
      return std::nullopt;
    return Printable(SubmittedFrom(*spec));
  });
  return look.Await(SteadyMs() + kGlanceMs).value_or(kUnknownOrigin);
}

// Only a coordinator can reach the seeds that outlived the last one on the hosts of --ssh.
absl::StatusOr<follow::Target> OpenWithCoordinator(const ClientOptions& client, const Args& args) {
  const auto open = [&] {
    return follow::OpenTarget(client, args, follow::Operands::kRunAndOptionalTask,
                              RunHandle::Detail::kHeader);
  };
  ASSIGN_OR_RETURN(follow::Target target, open());
  const std::string dir = target.handle->dir();
  if (!IsLeftOnHosts(dir, target.record.id(), target.record.generation())) return target;
  // By another process, since this one has threads by now, and so cannot fork a server.
  ASSIGN_OR_RETURN(const ProcessResult resumed,
                   RunProcess({{OwnProgram(), "resume", dir, "--detach", "--quiet"}}, kTakeBackMs));
  if (resumed.exit_code == 0) return open();
  return absl::UnavailableError(absl::StrCat(
      "its seeds may still be running on its hosts; if those are gone for good, resume it with ",
      "--ssh local, and cancel that\n", resumed.err));
}

absl::StatusOr<int> CancelTarget(const CancelOptions& options, const Args& args) {
  ASSIGN_OR_RETURN(const follow::Target target, OpenWithCoordinator(options.client, args));
  pb::CancelRequest request;
  request.set_force(options.force);
  request.set_reason("stopped by 'seedbed cancel'");
  std::string subject =
      absl::StrCat("run ", target.record.id(), " (", Printable(target.record.name()), ", in ",
                   Printable(target.handle->dir()), ")");
  pb::State state = target.record.state();
  if (target.task >= 0) {
    const pb::Task& task = target.record.tasks(target.task);
    request.set_task(task.id());
    subject = absl::StrCat(follow::TaskTitle(task), " of ", subject);
    state = task.state();
  }
  if (target.handle->is_copy() && args.operands()[0] != target.record.id()) {
    PrintMessage(Printable(target.handle->dir()),
                 " is a copy, in which nothing runs; to stop its original: seedbed cancel ",
                 target.record.id());
    return 0;
  }
  if (HasEnded(state)) {
    PrintMessage(subject, " has already ended: ", EnumWord(state));
    return 0;
  }
  if (!options.yes && CanAsk() && MayMeanAnother(args.operands()[0], target.record)) {
    const std::optional<std::string> origin = FindForeignOrigin(target.handle->dir());
    if (origin && !Confirm(absl::StrCat(subject, " was started from ", *origin, "; stop it?"))) {
      PrintMessage("nothing was stopped");
      return kExitFailed;
    }
  }
  RETURN_IF_ERROR(target.handle->Cancel(std::move(request)));
  PrintMessage(options.force ? "killing " : "stopping ", subject);
  return 0;
}

}  // namespace

Subcommand CancelCommand() {
  return {
      .name = "cancel",
      .summary = "stop a run, or one of its seeds",
      .usage = {"RUN [TASK] [--force] [--yes]"},
      .description =
          "Sends the run's stop signal, and after its grace kills what remains. Returns at\n"
          "once; 'seedbed wait' waits for the end. TASK is train_3, VARIANT/train_3, or a\n"
          "seed's number; the other seeds go on. On a terminal it asks first if 'last' or a name\n"
          "means a run that was started from another directory.\n\n"
          "  seedbed cancel last\n"
          "  seedbed cancel k3x9 train_2 --force\n",
      .handler = Handle(CancelFlags, CancelTarget)};
}

}  // namespace seedbed
