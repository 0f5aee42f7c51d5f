// `seedbed resume`: what a run has left undone, from its directory alone.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/client/run_lookup.h"
#include "cli/client/submit_target.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/launch.h"
#include "common/base/text.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/resumption.h"
#include "worker/trainer/checkpoints.h"

namespace seedbed {
namespace {

struct ResumeOptions : RunOptions {
  std::vector<int64_t> added_seeds;
  bool new_snapshot = false;
};

// The flags of `run` that can change a run when it is resumed, with the resources first.
FlagTable ChangeFlags(RunOptions* options) {
  FlagTable flags = InScope(kInResume, RequestFlags(options));
  std::ranges::stable_partition(flags,
                                [](const Flag& flag) { return (flag.scope & kInVariant) != 0; });
  return flags;
}

// clang-format off
FlagTable ResumeFlags(ResumeOptions* options) {
  return FlagTable{
      {"add-seeds", kSeedList, "LIST", "further seeds, for every variant", &options->added_seeds},
      {"new-snapshot", as::kSwitch, "", "run the code as it is now, not as it was submitted", &options->new_snapshot},
  } + ChangeFlags(options) + DryRunFlag(options) + PoolFlags(&options->pool) + OutputFlags(options);
}
// clang-format on

bool PlannedWithGpus(const pb::RunSpec& spec) {
  return std::ranges::any_of(spec.variants(), [](const pb::Variant& variant) {
    return variant.resources().gpu_millis() > 0;
  });
}

int ReportNothingToResume(const pb::Run& record, bool json) {
  PrintMessage("nothing to resume: every seed of run ", record.id(), " has succeeded",
               record.has_stopping_rule() ? "" : "; --add-seeds runs more");
  if (json) PrintResult(RecordText(record));
  return 0;
}

void GiveNewId(plan::Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  draft->notices.push_back(
      absl::StrCat("this directory is a copy of run ", spec.id(), ", and goes on under a new id"));
  spec.add_copied_from(spec.id());
  spec.set_id(RandomId());
}

std::optional<std::string> CheckpointPath(const std::string& dir, const std::string& pattern) {
  const std::optional<Checkpoint> found = FindCheckpoint(dir, pattern);
  return found ? std::optional(found->path) : std::nullopt;
}

// Lays the flags that were given, and no default, over the run's own settings.
absl::StatusOr<plan::ResumeRequest> MakeResumeRequest(const ResumeOptions& given, const Args& args,
                                                      const pb::RunSpec& spec) {
  RunOptions changed = {.request = {.settings = spec, .dry_run = given.request.dry_run}};
  RETURN_IF_ERROR(args.Apply(ChangeFlags(&changed)));
  return plan::ResumeRequest{.added_seeds = given.added_seeds,
                             .new_snapshot = given.new_snapshot,
                             .changes = std::move(changed.request)};
}

absl::StatusOr<int> ResumeMain(const ResumeOptions& given, const Args& args) {
  if (args.positional().size() != 1 || !args.rest().empty()) {
    return Invalid("name one run: its id, its directory, or `last`");
  }
  ASSIGN_OR_RETURN(const std::string dir,
                   FindRunDirectory(given.pool.client, args.positional()[0]));
  ASSIGN_OR_RETURN(const pb::RunSpec spec, RunFiles(dir).LoadSpec());
  const bool want_gpus = given.request.shared.resources.gpu_millis || PlannedWithGpus(spec);
  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, want_gpus, spec));
  ASSIGN_OR_RETURN(const DeadRun run, pool.LoadForResume(dir));
  ASSIGN_OR_RETURN(const plan::ResumeRequest request, MakeResumeRequest(given, args, run.spec));
  if (!plan::HasWorkLeft(run, request)) {
    if (!request.changes.dry_run) RETURN_IF_ERROR(pool.Finalize(run));
    return ReportNothingToResume(run.record, given.json);
  }

  ASSIGN_OR_RETURN(plan::Draft draft, plan::MakeResumeDraft(run, request, HardwareOf(pool)));
  if (run.is_copy) GiveNewId(&draft);
  const plan::Checkpoints checkpoints = plan::FindCheckpoints(run, draft, CheckpointPath);
  plan::WarnOfUnusedCheckpoints(checkpoints, &draft);
  for (const std::string& warning : draft.warnings) PrintWarning(Printable(warning));
  LaunchOptions options = OutputOf(given);
  options.notices = draft.notices;
  options.previous = &run.record;
  options.checkpoints = checkpoints;
  if (request.changes.dry_run) {
    if (!options.json) PrintPlan(draft.spec, pool, options);
    PrintPreview(plan::PreviewResume(run, draft, checkpoints), options);
    PrintMessage("this was a dry run; nothing was started");
    return 0;
  }
  if (request.new_snapshot) plan::GitProbe(draft.spec.snapshot().source()).Record(&draft.spec);
  RETURN_IF_ERROR(plan::PrepareResume(draft));
  ASSIGN_OR_RETURN(const LaunchResult result, Launch(draft.spec, pool, options));
  return result.exit_status;
}

}  // namespace

Subcommand ResumeCommand() {
  return {
      .name = "resume",
      .summary = "run the seeds that have not succeeded, or add more",
      .usage = {"RUN [flags]"},
      .description =
          R"(Runs each seed that has not succeeded again, in its old directory, as it was planned but with
your present environment. RUN is an id, a run directory, or `last`. A resource or limit that you
leave out stays as the run had it.

  seedbed resume last
  seedbed resume runs/pusht --add-seeds 45-49
)",
      .handler = Handle(ResumeFlags, ResumeMain),
      .exits_as_run = true,
  };
}

}  // namespace seedbed
