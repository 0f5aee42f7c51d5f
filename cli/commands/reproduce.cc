// `seedbed reproduce`: one seed again, with its recorded code, to see whether it gives the same.
#include <optional>
#include <string>
#include <vector>

#include "cli/client/run_lookup.h"
#include "cli/client/submit_target.h"
#include "cli/experiments/provenance.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/launch.h"
#include "cli/follow/target.h"
#include "cli/follow/wording.h"
#include "common/base/text.h"
#include "common/rundir/run_files.h"
#include "coordinator/plan/reproduction.h"
#include "coordinator/plan/run_directory.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/reproduction.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable ReproduceFlags(RunOptions* options) {
  return FlagTable{
      {"run-dir", as::kPath, "DIR", "a new or empty directory (default: the run's, with _reproduced)", &options->request.run_dir},
      {"quiet", as::kSwitch, "", "print only failures and the finding", &options->quiet, {.aliases = {"-q"}}},
      {"json", as::kSwitch, "", "print the finding as JSON", &options->json},
  } + PoolFlags(&options->pool);
}
// clang-format on

metrics::SeedMetrics MetricsOf(const pb::Run& run, const pb::Task& seed) {
  metrics::SeedMetrics read(TaskFiles::Of(seed), metrics::ReadOptionsOf(run, seed));
  read.Poll(metrics::Writer::kSucceeded);
  return read;
}

Words NamedKeys(const pb::Run& run) {
  return {run.monitor_keys().begin(), run.monitor_keys().end()};
}

// A trainer that fixes its own seed repeats itself perfectly, and in every seed.
void WarnOfTwin(const pb::Run& run, const pb::Task& seed, const metrics::SeriesMap& series) {
  for (const pb::Task& other : run.tasks()) {
    if (!other.has_seed() || other.id() == seed.id() || other.variant() != seed.variant() ||
        other.state() != pb::STATE_SUCCEEDED) {
      continue;
    }
    if (!metrics::CompareSeeds(series, MetricsOf(run, other).series(), NamedKeys(run)).divergence) {
      PrintWarning(follow::TaskTitle(other), " gave the very same numbers as ",
                   follow::TaskTitle(seed), ", so the trainer may ignore its seed");
    }
    return;
  }
}

Json JsonOrNull(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json FindingJson(const pb::Run& repeated, const metrics::Agreement& agreement) {
  Json json = Json::Object{
      {"same", !agreement.divergence},
      {"run", repeated.id()},
      {"dir", repeated.dir()},
      {"keys", Json::Array(agreement.keys.begin(), agreement.keys.end())},
      {"ignored_keys", Json::Array(agreement.ignored_keys.begin(), agreement.ignored_keys.end())},
      {"first_difference", Json()}};
  if (const auto& first = agreement.divergence) {
    json.Set("first_difference", Json::Object{{"key", first->key},
                                              {"step", first->step},
                                              {"original", JsonOrNull(first->original)},
                                              {"repeated", JsonOrNull(first->repeated)}});
  }
  return json;
}

std::string FindingText(const pb::Task& seed, const metrics::Agreement& agreement) {
  const auto show = [](std::optional<double> value) {
    return value ? Json(*value).Dump({.allow_nan = true}) : "missing";
  };
  if (const auto& first = agreement.divergence) {
    return absl::StrCat(follow::TaskTitle(seed), " was not reproduced: at step ", first->step, ", ",
                        Printable(first->key), " was ", show(first->original), " and is now ",
                        show(first->repeated), ".\n");
  }
  return absl::StrCat(
      follow::TaskTitle(seed), " was reproduced: the same ", Count(agreement.values, "value"),
      " of ", Printable(ListSome(agreement.keys, 3)), ".\n",
      agreement.ignored_keys.empty()
          ? ""
          : absl::StrCat("Not compared, since their names suggest a time or the machine: ",
                         Printable(ListSome(agreement.ignored_keys)), ".\n"));
}

absl::StatusOr<LaunchResult> RunAgain(const RunOptions& given, const Args& args,
                                      const SavedRun& run, const pb::Task& seed) {
  const bool want_gpus = !LatestAttempt(seed)->gpus().empty();
  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, want_gpus, run.spec));
  RETURN_IF_ERROR(pool.Connect());
  ASSIGN_OR_RETURN(plan::Draft draft,
                   plan::MakeReproductionDraft(run, seed, given.request.run_dir, HardwareOf(pool)));
  for (const char* word : {"seedbed", "reproduce"}) draft.spec.add_invocation(word);
  for (const std::string& word : args.words()) draft.spec.add_invocation(word);
  RETURN_IF_ERROR(pool.CheckNoRunWritesTo(draft.spec.dir()));
  plan::NewRunDirectory dir;
  RETURN_IF_ERROR(dir.Create(draft));
  RETURN_IF_ERROR(plan::RestoreSnapshot(run, seed, &draft));
  for (const std::string& warning : draft.warnings) PrintWarning(Printable(warning));
  LaunchOptions options = {
      {.display = given.quiet || given.json ? Display::kQuiet : Display::kFull}};
  options.notices = draft.notices;
  absl::StatusOr<LaunchResult> result = Launch(draft.spec, pool, options);
  if (result.ok() || absl::IsUnavailable(result.status())) dir.Keep();
  return result;
}

absl::StatusOr<int> ReproduceMain(const RunOptions& given, const Args& args) {
  const Words words = args.operands();
  if (words.size() != 2) return Invalid("name a run and one of its seeds, as in: last train_0");
  ASSIGN_OR_RETURN(const SavedRun run, LoadNamedRun(given.pool.client, words[0]));
  ASSIGN_OR_RETURN(const int at, follow::FindTask(run.record, words[1]));
  const pb::Task& seed = run.record.tasks(at);
  if (!seed.has_seed() || seed.state() != pb::STATE_SUCCEEDED || seed.attempts().empty()) {
    return Invalid(follow::TaskTitle(seed), " is not a seed that has succeeded; name one that is");
  }
  const metrics::SeedMetrics original = MetricsOf(run.record, seed);
  if (!metrics::HasResultToCompare(original.series(), NamedKeys(run.record))) {
    return Invalid(follow::TaskTitle(seed), " logged no result, so there is nothing to compare; ",
                   "'seedbed report --sources' shows what is read");
  }

  ASSIGN_OR_RETURN(const LaunchResult result, RunAgain(given, args, run, seed));
  if (result.exit_status != 0) return result.exit_status;
  ASSIGN_OR_RETURN(const SavedRun again, RunFiles(result.run.dir()).Load());
  if (again.record.state() != pb::STATE_SUCCEEDED) {
    return Invalid("the record in ", again.record.dir(), " is not final, so nothing was compared");
  }
  const pb::Task& repeated = again.record.tasks(0);
  const metrics::Agreement agreement = metrics::CompareSeeds(
      original.series(), MetricsOf(again.record, repeated).series(), NamedKeys(run.record));
  PrintResult(given.json ? JsonText(FindingJson(again.record, agreement))
                         : FindingText(seed, agreement));
  if (!agreement.divergence) {
    WarnOfTwin(run.record, seed, original.series());
    return 0;
  }
  const std::vector<Difference> differences = CompareSoftware(run, seed, again, repeated);
  for (const Difference& difference : differences) {
    PrintMessage("a possible cause: ", DescribeDifference(difference));
  }
  if (differences.empty()) {
    PrintMessage(
        "the code was the same, so the trainer may ignore its seed, leave some chance "
        "unseeded, use operations that are not deterministic, or have read other data");
  }
  return kExitFailed;
}

}  // namespace

Subcommand ReproduceCommand() {
  return {
      .name = "reproduce",
      .summary = "run one seed again, and check that it gives the same numbers",
      .usage = {"RUN TASK [flags]"},
      .description =
          R"(Runs the seed in a new run, with the code that it ran, even if your checkout has moved on.
Exits 0 if every metric is the same, and else 1, with the first step that differs.

  seedbed reproduce last train_0
)",
      .handler = Handle(ReproduceFlags, ReproduceMain)};
}

}  // namespace seedbed
