#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/target.h"
#include "cli/follow/wording.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

struct CancelOptions {
  ClientOptions client;
  bool force = false;
};

// clang-format off
FlagTable CancelFlags(CancelOptions* options) {
  return FlagTable{
      {"force", as::kSwitch, "", "kill at once, with no grace", &options->force},
  } + ConnectionFlags(&options->client);
}
// clang-format on

absl::StatusOr<int> CancelTarget(const CancelOptions& options, const Args& args) {
  ASSIGN_OR_RETURN(const follow::Target target,
                   follow::OpenTarget(options.client, args, follow::Operands::kRunAndOptionalTask,
                                      RunHandle::Detail::kHeader));
  pb::CancelRequest request;
  request.set_force(options.force);
  request.set_reason("stopped by 'seedbed cancel'");
  std::string subject = "run " + target.record.id();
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
  RETURN_IF_ERROR(target.handle->Cancel(std::move(request)));
  PrintMessage(options.force ? "killing " : "stopping ", subject);
  return 0;
}

}  // namespace

Subcommand CancelCommand() {
  return {.name = "cancel",
          .summary = "stop a run, or one of its seeds",
          .usage = {"RUN [TASK] [--force]"},
          .description =
              "Sends the run's stop signal, and after its grace kills what remains. Returns at\n"
              "once; 'seedbed wait' waits for the end. TASK is train_3, VARIANT/train_3, or a\n"
              "seed's number; the other seeds go on.\n\n"
              "  seedbed cancel last\n"
              "  seedbed cancel k3x9 train_2 --force\n",
          .handler = Handle(CancelFlags, CancelTarget)};
}

}  // namespace seedbed
