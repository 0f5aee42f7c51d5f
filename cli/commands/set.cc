#include <memory>
#include <string>
#include <utility>

#include "cli/client/steering.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/amending.h"
#include "cli/follow/target.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable SetFlags(RunOptions* options) {
  return ChangeFlags(options) + FlagTable{{"json", as::kSwitch, "", "print the run record", &options->json}} +
         ConnectionFlags(&options->pool.client);
}
// clang-format on

absl::StatusOr<int> SetMain(RunOptions options, const Args& args) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run,
                   follow::OpenOperand(options.pool.client, args));
  const FlagTable flags = ChangeFlags(&options);
  if (GivenFlags(flags, args).empty()) {
    return Invalid("say what to set, as in: seedbed set ", run->id(), " --max-parallel 2");
  }
  pb::AmendRequest request;
  *request.mutable_amendment() = MakeAmendment("set", flags, args);
  plan::Draft draft;
  const auto plan_change = [&](pb::RunSpec spec, pb::AmendRequest* planned) -> absl::Status {
    SavedRun saved = {std::move(spec)};
    plan::ResumeRequest wanted;
    ASSIGN_OR_RETURN(wanted.changes, ReadChanges(args, saved.spec));
    // Only a change of variables depends on what each seed has done.
    ASSIGN_OR_RETURN(saved.record,
                     run->Record(wanted.changes.shared.env.empty() ? RunHandle::Detail::kHeader
                                                                   : RunHandle::Detail::kTasks));
    ASSIGN_OR_RETURN(draft, PlanAmendment(*run, saved, wanted, planned));
    return absl::OkStatus();
  };
  const absl::StatusOr<pb::Run> header = Steer(*run, request, plan_change);
  if (absl::IsAborted(header.status())) {
    return Invalid(header.status().message(), "; 'seedbed resume' takes the same flags");
  }
  RETURN_IF_ERROR(header.status());
  PrintRemarks(draft, *header);
  PrintMessage("changed run ", run->id(), " (", Printable(header->name()), ")",
               header->counts().running() > 0 ? "; the running seeds go on as they were" : "");
  if (options.json) RETURN_IF_ERROR(follow::PrintRecord(*run));
  return 0;
}

}  // namespace

Subcommand SetCommand() {
  return {.name = "set",
          .summary = "change a live run's limits, resources or priority",
          .usage = {"RUN FLAG..."},
          .description =
              "Stops nothing: the change holds for the attempts that have yet to start. What you\n"
              "leave out stays as it is.\n\n"
              "  seedbed set last --max-parallel 2\n"
              "  seedbed set k3x9 --priority 5 --num-gpus 0.5\n",
          .handler = Handle(SetFlags, SetMain)};
}

}  // namespace seedbed
