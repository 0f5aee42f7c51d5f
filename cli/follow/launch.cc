#include "cli/follow/launch.h"

#include <unistd.h>

#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/follow/summary.h"
#include "cli/terminal/print.h"
#include "cli/terminal/signals.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/run_view.h"
#include "common/rundir/saved_run.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/run_directory.h"

namespace seedbed {
namespace {

// A launch plans again when another takes the directory that it chose. To lose this many times, as
// many launches would have to start at the same moment.
constexpr int kMostRacesForDirectory = 1000;

void PrintNotice(const std::string& notice) { PrintMessage(Printable(notice)); }

// Plans the run, and unless it is a dry one makes its directory.
absl::StatusOr<plan::Draft> PlanAndCreate(const plan::Request& request, const SubmitTarget& pool,
                                          const DraftEditor& edit, plan::NewRunDirectory* dir) {
  for (int round = 1;; ++round) {
    ASSIGN_OR_RETURN(plan::Draft draft, plan::MakeDraft(request, HardwareOf(pool)));
    if (absl::Status free = pool.CheckNoRunWritesTo(draft.spec.dir()); !free.ok()) {
      // That run may have taken the directory since it was found empty.
      if (round < kMostRacesForDirectory && RunFiles(draft.spec.dir()).WasSubmitted()) continue;
      return free;
    }
    if (edit) RETURN_IF_ERROR(edit(&draft));
    absl::Status created = request.dry_run ? absl::OkStatus() : dir->Create(draft);
    if (created.ok()) return draft;
    if (!absl::IsAborted(created) || round == kMostRacesForDirectory) return created;
  }
}

LaunchResult LeaveRunning(RunHandle& run, const RunView& planned, const LaunchOptions& options) {
  run.Detach();
  if (options.json) {
    absl::StatusOr<pb::Run> record = run.Record();
    PrintResult(RecordText(record.ok() ? *std::move(record) : planned.Record()));
  } else {
    PrintResult(run.id() + "\n");
  }
  if (options.display == Display::kFull) PrintMessage("to follow it: seedbed attach ", run.id());
  return {.run = planned.Header()};
}

void RelayOnFinishFailure(const std::string& run_dir) {
  const std::string failure = RunFiles(run_dir).ReadOnFinishFailure();
  if (failure.empty()) return;
  PrintMessage(Printable(failure), "; its output is in ", Printable(OnFinishPath(run_dir)));
}

std::string ListCommands(const pb::Run& record) {
  const follow::Style style = follow::Style::Of(STDOUT_FILENO);
  std::string text;
  for (const pb::Task& task : record.tasks()) {
    if (!IsUnfinishedSeed(task)) continue;
    absl::StrAppend(&text, style.Paint(Printable(TaskLabel(task)) + ":", follow::Ink::kBold), " ",
                    Printable(ShellJoin(task.command())), "\n");
  }
  return text;
}

std::string DescribePlanOn(const SubmitTarget& pool, const RunView& planned,
                           const LaunchOptions& options, int fd) {
  const follow::PlanContext context = {.machines = pool.machines(),
                                       .embedded = pool.workers() == Lifetime::kEmbedded,
                                       .previous = options.previous,
                                       .checkpoints = options.checkpoints};
  return follow::DescribePlan(planned, context, follow::Style::Of(fd));
}

void PrintDryRun(const pb::RunSpec& spec, const SubmitTarget& pool, const LaunchOptions& options) {
  const RunView planned(spec);
  if (!options.json) PrintResult(DescribePlanOn(pool, planned, options, STDOUT_FILENO) + "\n");
  PrintPreview(planned.Record(), options);
  if (!options.json) PrintMessage("this was a dry run; nothing was created");
}

}  // namespace

LaunchOptions OutputOf(const RunOptions& options) {
  const Display display = options.quiet ? Display::kQuiet : Display::kFull;
  return {{.display = display, .json = options.json}, options.detach};
}

absl::StatusOr<LaunchResult> Launch(const pb::RunSpec& spec, SubmitTarget& pool,
                                    const LaunchOptions& options) {
  const RunView planned(spec);
  if (options.display == Display::kFull)
    PrintNote(DescribePlanOn(pool, planned, options, STDERR_FILENO));
  for (const std::string& notice : options.notices) PrintNotice(notice);
  if (options.display == Display::kFull) PrintNote("\n");

  follow::Options following = options;
  following.owns_run = true;
  if (options.previous != nullptr) following.bookmarks = follow::MarkAsSeen(*options.previous, 0);

  // Signals are held from before the submission, so that no Ctrl-C can leave a run behind.
  follow::Signals signals;
  ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run,
                   pool.Submit(spec, options.previous, PrintNotice));
  const bool interrupted = IsSignalWaiting(SIGINT) || IsSignalWaiting(SIGTERM);
  if (options.detach && !interrupted) return LeaveRunning(*run, planned, options);
  LaunchResult result = follow::Follow(*run, signals, std::move(following));
  if (!spec.on_finish().empty() && result.logs_read && HasEnded(result.run.state())) {
    RelayOnFinishFailure(spec.dir());
  }
  return result;
}

absl::StatusOr<LaunchResult> PlanAndLaunch(const plan::Request& request, SubmitTarget& pool,
                                           LaunchOptions options, const DraftEditor& edit) {
  std::optional<plan::GitProbe> git;
  if (!request.settings.throwaway()) git.emplace(AbsolutePath("."));
  plan::NewRunDirectory dir;
  ASSIGN_OR_RETURN(plan::Draft draft, PlanAndCreate(request, pool, edit, &dir));
  if (git) git->Record(&draft.spec);
  for (const std::string& warning : draft.warnings) PrintWarning(Printable(warning));
  options.notices.insert(options.notices.end(), draft.notices.begin(), draft.notices.end());
  if (request.dry_run) {
    PrintDryRun(draft.spec, pool, options);
    return LaunchResult();
  }
  // The rest of the draft need not stay in memory for as long as the run lasts.
  const pb::RunSpec spec = std::exchange(draft, {}).spec;
  absl::StatusOr<LaunchResult> result = Launch(spec, pool, options);
  // A coordinator that did not answer may still have taken the run, which then needs its directory.
  if (result.ok() || absl::IsUnavailable(result.status())) dir.Keep();
  return result;
}

void RecordInvocation(const std::string& subcommand, const Args& args, plan::Request* request) {
  request->settings.add_invocation("seedbed");
  request->settings.add_invocation(subcommand);
  for (const std::string& word : args.words()) request->settings.add_invocation(word);
}

plan::Hardware HardwareOf(const SubmitTarget& pool) {
  return {.machines = pool.machines(),
          .embedded = pool.workers() == Lifetime::kEmbedded,
          .slurm = pool.slurm(),
          .ssh = pool.ssh()};
}

void PrintPlan(const pb::RunSpec& spec, const SubmitTarget& pool, const LaunchOptions& options) {
  PrintNote(DescribePlanOn(pool, RunView(spec), options, STDERR_FILENO) + "\n");
}

void PrintPreview(const pb::Run& record, const LaunchOptions& options) {
  PrintResult(options.json ? RecordText(record) : ListCommands(record));
  for (const std::string& notice : options.notices) PrintNotice(notice);
}

}  // namespace seedbed
