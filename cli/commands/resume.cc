// `seedbed resume`: what a run has left undone, and what is added to it.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cli/client/live_hosts.h"
#include "cli/client/run_lookup.h"
#include "cli/client/sources.h"
#include "cli/client/ssh_hosts.h"
#include "cli/client/steering.h"
#include "cli/client/submit_target.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/run_line.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/amending.h"
#include "cli/follow/launch.h"
#include "cli/follow/target.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/os/files.h"
#include "common/os/program.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"
#include "common/rundir/superseded.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/resumption.h"
#include "coordinator/plan/run_directory.h"
#include "coordinator/plan/variants.h"

namespace seedbed {
namespace {

struct ResumeOptions : RunOptions {
  std::vector<int64_t> added_seeds;
  Words added_values;
  Words redo;
  bool new_snapshot = false;
};

// clang-format off
FlagTable AddingFlags(ResumeOptions* options) {
  return FlagTable{
      {"add-seeds", kSeedList, "LIST", "further seeds, for every variant", &options->added_seeds},
      {"vary", as::kEach, "NAME=A,B", "further values on one of the run's axes, each with all its seeds", &options->added_values},
      {"redo", as::kEach, "TASK", "run that seed afresh, and keep its old files aside", &options->redo},
      {"new-snapshot", as::kSwitch, "", "run the code as it is now, not as it was submitted", &options->new_snapshot},
  } + SourceFlags(&options->sources) + ChangeFlags(options);
}
// clang-format on

FlagTable ResumeFlags(ResumeOptions* options) {
  return AddingFlags(options) + DryRunFlag(options) + PoolFlags(&options->pool) +
         OutputFlags(options);
}

bool AsksForChange(const Args& args) {
  ResumeOptions unused;
  return !GivenFlags(AddingFlags(&unused), args).empty();
}

pb::Amendment AmendmentOfResume(const Args& args) {
  ResumeOptions unused;
  return MakeAmendment("resume", AddingFlags(&unused), args);
}

bool PlannedWithGpus(const pb::RunSpec& spec) {
  return std::ranges::any_of(spec.variants(), [](const pb::Variant& variant) {
    return variant.resources().gpu_millis() > 0;
  });
}

int ReportNothingToResume(const pb::Run& record, bool json) {
  PrintMessage(
      "nothing to resume: every seed of run ", record.id(), " has succeeded",
      record.has_stopping_rule() || record.tasks(0).has_source() ? "" : "; --add-seeds runs more");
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

// Also marks in the run's record the seeds to redo.
absl::StatusOr<plan::ResumeRequest> MakeResumeRequest(const ResumeOptions& given, const Args& args,
                                                      SavedRun* run) {
  plan::ResumeRequest request = {.added_seeds = given.added_seeds,
                                 .new_snapshot = given.new_snapshot,
                                 .read_original = [run] { return ReadInvocation(run->spec); }};
  ASSIGN_OR_RETURN(request.changes, ReadChanges(args, run->spec));
  request.changes.dry_run = given.request.dry_run;
  for (const std::string& text : given.added_values) {
    absl::StatusOr<plan::Axis> axis = plan::ParseAxis(text);
    RETURN_IF_ERROR(Annotate(axis.status(), "--vary"));
    request.changes.axes.push_back(*std::move(axis));
  }
  for (const std::string& word : given.redo) {
    const absl::StatusOr<int> at = follow::FindTask(run->record, word);
    RETURN_IF_ERROR(Annotate(at.status(), "--redo"));
    request.redo.push_back(run->record.tasks(*at).id());
  }
  RETURN_IF_ERROR(plan::MarkRedone(request.redo, run));
  return request;
}

void SayWhereOldFilesGo(const pb::Run& record, const std::vector<int>& redo, plan::Draft* draft) {
  for (const pb::Task& task : record.tasks()) {
    if (!AwaitsRedo(task) || std::ranges::count(redo, task.id()) == 0) continue;
    draft->notices.push_back(
        absl::StrCat(TaskLabel(task), " starts afresh; its old files go to ",
                     SupersededDir(record.dir(), task.id(), task.attempts_size())));
  }
}

absl::StatusOr<int> ResumeEnded(const ResumeOptions& given, const Args& args, SubmitTarget& pool,
                                DeadRun run) {
  ASSIGN_OR_RETURN(const plan::ResumeRequest request, MakeResumeRequest(given, args, &run));
  bool has_work = plan::HasWorkLeft(run, request);
  if (!has_work) {
    ASSIGN_OR_RETURN(has_work, HasNewsOfEach(given.sources, given.pool.client, pool, run));
  }
  if (!has_work) {
    if (!request.changes.dry_run) RETURN_IF_ERROR(pool.Finalize(run));
    return ReportNothingToResume(run.record, given.json);
  }

  RETURN_IF_ERROR(pool.Connect());
  ASSIGN_OR_RETURN(plan::Draft draft, plan::MakeResumeDraft(run, request, HardwareOf(pool)));
  if (run.is_copy) GiveNewId(&draft);
  RETURN_IF_ERROR(RenewSources(given.sources, given.pool.client, pool, run.record, &draft.spec));
  if (AsksForChange(args)) *draft.spec.add_amendments() = AmendmentOfResume(args);
  SayWhereOldFilesGo(run.record, request.redo, &draft);
  const plan::Checkpoints checkpoints = plan::FindCheckpoints(run, draft, NewestCheckpointIn);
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

// Follows a live run, without what its seeds had printed by the time of `seen`.
absl::StatusOr<int> FollowFrom(const pb::Run& seen, const ResumeOptions& given, RunHandle& run,
                               bool owns_run) {
  if (given.detach) {
    if (given.json) RETURN_IF_ERROR(follow::PrintRecord(run));
    if (!given.json) PrintResult(run.id() + "\n");
    return 0;
  }
  follow::Options options = {
      .display = OutputOf(given).display, .json = given.json, .owns_run = owns_run};
  options.bookmarks = follow::MarkAsSeen(seen, 0);
  follow::Signals signals;
  return follow::Follow(run, signals, std::move(options)).exit_status;
}

// The resume of a run that is live.
class LiveResume {
 public:
  LiveResume(const ResumeOptions& given, const Args& args) : given_(given), args_(args) {
    *request_.mutable_amendment() = AmendmentOfResume(args);
    request_.set_paused(false);
  }

  // Errors are those of Steer, and it may be called again after one.
  absl::Status Amend(RunHandle& run) {
    ASSIGN_OR_RETURN(const pb::Run header,
                     Steer(run, request_, std::bind_front(&LiveResume::Plan, this, std::ref(run))));
    PrintRemarks(draft_, header);
    if (!Adds()) return absl::OkStatus();
    // Only now, so that a refusal leaves nothing. A keeper makes the folders that it needs sooner.
    if (const absl::Status made = plan::LayOutFolders(draft_); !made.ok()) {
      PrintWarning(Printable(made.message()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int> Preview(RunHandle& run) {
    ASSIGN_OR_RETURN(Client* const coordinator, run.Coordinator());
    ASSIGN_OR_RETURN(pb::RunSpec spec, coordinator->GetSpec(run.id()));
    RETURN_IF_ERROR(Plan(run, std::move(spec), &request_));
    PrintPreview(plan::PreviewResume(saved_, draft_, {}), OutputOf(given_));
    PrintRemarks(draft_, {});
    PrintMessage("this was a dry run; nothing was changed");
    return 0;
  }

  // As after the resume of an ended run, but the run stays its submitter's to stop.
  absl::StatusOr<int> Follow(RunHandle& run) const {
    if (!given_.quiet) PrintMessage("run ", run.id(), " goes on where it is running");
    return FollowFrom(saved_.record, given_, run, /*owns_run=*/false);
  }

 private:
  bool Adds() const { return !given_.added_seeds.empty() || !given_.added_values.empty(); }

  absl::Status Plan(RunHandle& run, pb::RunSpec spec, pb::AmendRequest* request) {
    if (!given_.sources.empty())
      return Invalid("--after and --each are for a run that has ended; cancel it first");
    saved_.spec = std::move(spec);
    ASSIGN_OR_RETURN(saved_.record, run.Record());
    ASSIGN_OR_RETURN(const plan::ResumeRequest wanted, MakeResumeRequest(given_, args_, &saved_));
    ASSIGN_OR_RETURN(draft_, PlanAmendment(run, saved_, wanted, request));
    SayWhereOldFilesGo(saved_.record, wanted.redo, &draft_);
    return absl::OkStatus();
  }

  const ResumeOptions& given_;
  const Args& args_;
  pb::AmendRequest request_;
  SavedRun saved_;
  plan::Draft draft_;
};

// This process has threads by now, and so cannot fork the server that an ended run may need.
absl::Status StartOver(const std::string& dir, const Args& args) {
  ResumeOptions unused;
  Words words = GivenFlags(ResumeFlags(&unused), args);
  words.insert(words.begin(), {ExecutablePath(), "resume", dir});
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execv(OwnProgram().c_str(), argv.data());
  return ErrnoError("start", words[0]);
}

// `refusal` says that the run in `dir` is going. It may also be about to end, or another resume may
// be about to start it.
absl::StatusOr<int> ResumeLive(const ResumeOptions& given, const Args& args, const std::string& dir,
                               const absl::Status& refusal) {
  constexpr int64_t kPatienceMs = 30'000;
  const RunFiles files(dir);
  LiveResume resume(given, args);
  std::optional<Waiting> waiting;
  for (const int64_t deadline_ms = SteadyMs() + kPatienceMs;;) {
    ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run, OpenRun(given.pool.client, dir));
    if (!AsksForChange(args) &&
        !run->Record(RunHandle::Detail::kHeader).value_or(pb::Run()).paused()) {
      return refusal;
    }
    if (given.request.dry_run) return resume.Preview(*run);
    absl::Status status = resume.Amend(*run);
    if (status.ok()) {
      waiting.reset();
      return resume.Follow(*run);
    }
    const bool ended = absl::IsAborted(status);
    const bool may_pass = ended || absl::IsUnavailable(status) || absl::IsNotFound(status);
    if (!may_pass || SteadyMs() >= deadline_ms) return status;
    if (!FindLiveHost(run->id()) &&
        (files.IsAbandoned() || (ended && !files.IsClaimed() && files.SaysEnded()))) {
      return StartOver(dir, args);
    }
    if (!waiting) waiting.emplace("the run to answer, or to end");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

// For a run under --ssh whose seeds have outlived their coordinator.
absl::StatusOr<int> ResumeOrphaned(const ResumeOptions& given, const Args& args, SubmitTarget& pool,
                                   const std::string& dir, const pb::RunSpec& spec) {
  if (!pool.ssh()) {
    return Invalid("the seeds of run ", spec.id(), " may still be running on its hosts; resume it ",
                   "there, or cancel it first; if the hosts are gone, pass --ssh local");
  }
  if (given.request.dry_run) {
    PrintMessage("run ", spec.id(), " would be taken back from its hosts; this was a dry run");
    return 0;
  }
  const pb::Run seen = RunFiles(dir).Load().value_or(SavedRun()).record;
  const absl::StatusOr<std::unique_ptr<RunHandle>> run = pool.TakeBack(spec);
  if (!run.ok()) {
    return Exists(SshStateDir(spec.id(), spec.generation())) ? run.status() : StartOver(dir, args);
  }
  if (!given.quiet) PrintMessage("taking back run ", spec.id(), " from its hosts");
  (*run)->Detach();
  if (AsksForChange(args) || seen.paused())
    return ResumeLive(given, args, dir, Invalid("the run goes on; attach to it"));
  return FollowFrom(seen, given, **run, /*owns_run=*/true);
}

absl::StatusOr<int> ResumeMain(const ResumeOptions& given, const Args& args) {
  if (args.positional().size() != 1 || !args.rest().empty()) {
    return Invalid("name one run: its id, its directory, or `last`");
  }
  ASSIGN_OR_RETURN(const std::string dir,
                   FindSubmittedRun(given.pool.client, args.positional()[0]));
  ASSIGN_OR_RETURN(const pb::RunSpec spec, RunFiles(dir).LoadSpec());
  const bool want_gpus = given.request.shared.resources.gpu_millis || PlannedWithGpus(spec);
  absl::Status refusal;
  {
    ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, want_gpus, spec));
    if (IsLeftOnHosts(dir, spec.id(), spec.generation())) {
      return ResumeOrphaned(given, args, pool, dir, spec);
    }
    absl::StatusOr<DeadRun> run = pool.LoadForResume(dir);
    if (run.ok()) return ResumeEnded(given, args, pool, *std::move(run));
    refusal = run.status();
  }
  if (!absl::IsAlreadyExists(refusal)) return refusal;
  return ResumeLive(given, args, dir, refusal);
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
leave out stays as the run had it. A run that is live goes on from its pause, gains what you add,
and is followed to its end.

  seedbed resume last
  seedbed resume runs/pusht --add-seeds 45-49
  seedbed resume last --vary lr=0.003 --redo lr=0.1/train_2
)",
      .handler = Handle(ResumeFlags, ResumeMain),
      .exits_as_run = true,
  };
}

}  // namespace seedbed
