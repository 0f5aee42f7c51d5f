// `seedbed resume`: what a run has left undone, from its directory alone.
#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/client/run_lookup.h"
#include "cli/client/submit_target.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/launch.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/layout.h"
#include "common/rundir/saved_run.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/resumption.h"
#include "coordinator/plan/seeds.h"
#include "worker/trainer/checkpoints.h"

namespace seedbed {
namespace {

bool PlannedWithGpus(const pb::RunSpec& spec) {
  return std::ranges::any_of(spec.variants(), [](const pb::Variant& variant) {
    return variant.resources().gpu_millis() > 0;
  });
}

int ReportNothingToResume(const pb::Run& record, const LaunchOptions& options) {
  PrintNote(absl::StrCat("seedbed: nothing to resume: every seed of run ", record.id(),
                         " has succeeded",
                         record.has_stopping_rule() ? "\n" : "; --add-seeds runs more\n"));
  if (options.json) PrintResult(RecordText(record));
  return 0;
}

std::optional<std::string> CheckpointPath(const std::string& dir, const std::string& pattern) {
  const std::optional<Checkpoint> found = FindCheckpoint(dir, pattern);
  return found ? std::optional(found->path) : std::nullopt;
}

int PrintPreview(const pb::Run& record, const LaunchOptions& options) {
  PrintResult(options.json ? RecordText(record) : ListCommands(record));
  PrintNotices(options);
  PrintNote("seedbed: this was a dry run; nothing was started\n");
  return 0;
}

absl::StatusOr<plan::ResumeRequest> ReadResumeFlags(const Args& args, const pb::RunSpec& spec) {
  plan::ResumeRequest request = {.new_snapshot = args.Has("new-snapshot"),
                                 .changes = {.settings = spec}};
  ASSIGN_OR_RETURN(request.added_seeds,
                   args.Get("add-seeds", plan::ParseSeeds, std::cref(request.added_seeds)));
  RETURN_IF_ERROR(ApplyRunFlags(args, &request.changes));
  return request;
}

absl::StatusOr<int> ResumeMain(const Args& args) {
  if (args.positional().size() != 1 || !args.rest().empty()) {
    return Invalid("name one run: its id, its directory, or `last`");
  }
  ASSIGN_OR_RETURN(const std::string dir, FindRunDirectory(args, args.positional()[0]));
  // The pool depends on the run, and only the pool can say that the run is no longer live.
  ASSIGN_OR_RETURN(SavedRun run, LoadRun(dir));
  ASSIGN_OR_RETURN(
      SubmitTarget pool,
      SubmitTarget::Choose(args, args.Has("num-gpus") || PlannedWithGpus(run.spec), run.spec));
  ASSIGN_OR_RETURN(run, pool.LoadForResume(dir));
  ASSIGN_OR_RETURN(const plan::ResumeRequest request, ReadResumeFlags(args, run.spec));
  LaunchOptions options = ReadOutputFlags(args);
  if (!plan::HasWorkLeft(run, request)) return ReportNothingToResume(run.record, options);

  ASSIGN_OR_RETURN(plan::Draft draft, plan::MakeResumeDraft(run, request, HardwareOf(pool)));
  PrintWarnings(draft.warnings);
  options.notices = draft.notices;
  if (request.changes.dry_run) {
    return PrintPreview(plan::PreviewResume(run, draft, CheckpointPath), options);
  }
  if (request.new_snapshot) plan::GitProbe(draft.spec.snapshot().source()).Record(&draft.spec);
  RETURN_IF_ERROR(plan::PrepareResume(draft));
  options.previous = &run.record;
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
      .flags =
          FlagTable{{"add-seeds", "LIST", "further seeds, for every variant"},
                    {"new-snapshot", "", "run the code as it is now, not as it was submitted"}} +
          ResourceFlags() +
          SomeRunFlags({"max-parallel", "keep-going", "max-retries", "max-lost", "timeout",
                        "stall-timeout", "resume-args", "checkpoint-pattern", "dry-run"}) +
          PoolFlags() + OutputFlags(),
      .run = ResumeMain,
  };
}

}  // namespace seedbed
