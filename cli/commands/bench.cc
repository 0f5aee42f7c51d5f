// `seedbed bench`: one command under each combination of some flags, compared by one metric.
#include "cli/experiments/bench/bench.h"

#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/client/run_lookup.h"
#include "cli/client/submit_target.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/python.h"
#include "cli/experiments/replay.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/launch.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/run_directory.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable BenchFlags(bench::Options* options) {
  return FlagTable{
      {"base-cmd", as::kLine, "'COMMAND'", "what every variation runs; a .py file runs under Python", &options->base_command},
      {"variations", as::kGreedy, "'A|B'", "a dimension, whose choices may be empty; several give their product", &options->dimensions},
      {"target-metric-key", as::kText, "KEY", "the key of all_results.json to compare by", &options->target_key, {.scope = kWithResults}},
      {"report-metric-keys", as::kLine, "'KEY KEY'", "other keys to show", &options->other_keys, {.scope = kWithResults}},
      {"repeat-times", as::kPositiveInt, "N", "runs of each variation (default {default})", &options->repeats, {.fallback = "1"}},
      {"base-variation", as::kLine, "'ARGS'", "what the others are compared with (default: the lowest mean)",
       &options->base_variation, {.scope = kWithResults}},
      {"output-dir", as::kText, "DIR", "for the report and the run's directory (default {default})",
       &options->output_dir, {.fallback = "output_benchmark"}},
      {"python", as::kPath, "PROGRAM", "runs a .py file, and tells its versions (default python)", &options->python},
      {"verbose", as::kSwitch, "", "show each repeat's output when it ends", &options->verbose},
      {"json", as::kSwitch, "", "print the results, and nothing else, on standard output", &options->json, {.scope = kWithResults}},
  } + TrialFlags(options);
}
// clang-format on

// --variations takes every word up to the next known flag, so a mistyped flag would become a value.
absl::Status CheckNoFlagAmongDimensions(const Words& dimensions, const FlagTable& flags) {
  for (size_t i = 1; i < dimensions.size(); ++i) {
    const std::string& word = dimensions[i];
    if (!absl::StartsWith(word, "--") || word.find_first_of("| ") != std::string::npos) continue;
    const absl::Status known = FindFlag(flags, word.substr(0, word.find('='))).status();
    if (known.ok()) continue;
    return Invalid(known.message(), " (a flag for every variation belongs in --base-cmd)");
  }
  return absl::OkStatus();
}

absl::StatusOr<plan::Request> BenchRequest(const bench::Options& options, const Args& args,
                                           const bench::Experiment& experiment) {
  plan::Request request = TrialRequest("bench", options, args);
  request.command = experiment.command;
  for (const bench::Variation& variation : experiment.variations) {
    request.variants.push_back({.name = variation.Label(), .args = variation.args});
  }
  // Tasks go seed by seed across the variants, which interleaves the repeats.
  request.seeds.resize(experiment.repeats);
  std::iota(request.seeds.begin(), request.seeds.end(), 0);
  pb::Placement& placement = *request.settings.mutable_placement();
  placement.set_single_node(placement.nodes() <= 1);

  const std::string output_dir = plan::ExpandHome(options.output_dir);
  if (output_dir.empty()) return Invalid("--output_dir is empty");
  if (Exists(output_dir) && !IsDirectory(output_dir)) {
    return Invalid("--output_dir ", output_dir, " is not a directory");
  }
  const std::string date =
      absl::FormatTime("%Y-%m-%d-%H-%M-%S", absl::Now(), absl::LocalTimeZone());
  ASSIGN_OR_RETURN(request.run_dir,
                   plan::FindFreeDirectory(AbsolutePath(JoinPath(output_dir, date)), true));
  return request;
}

void PrintRepeat(const bench::Experiment& experiment, const pb::Task& task, bool verbose) {
  constexpr int kVerboseLines = 10'000;
  constexpr int kFailureLines = 5;
  const auto repeat = bench::ReadRepeat(task, experiment.keys);
  std::string line =
      absl::StrCat("[", task.id() + 1, "/", experiment.variations.size() * experiment.repeats, "] ",
                   task.variant());
  if (experiment.repeats > 1) absl::StrAppend(&line, ", repeat ", task.index() + 1);
  if (repeat.ok()) {
    absl::StrAppend(&line, ": ✓ ", FormatMeasurement(repeat->at(experiment.keys[0])));
  } else if (absl::IsCancelled(repeat.status())) {
    line += ": cancelled";
  } else {
    absl::StrAppend(&line, ": ✘ failed: ", repeat.status().message());
  }
  PrintNote(Printable(line) + "\n");
  if (verbose) PrintLastLines(task.stdout_path(), kVerboseLines);
  if (verbose || task.state() == pb::STATE_FAILED) {
    PrintLastLines(task.stderr_path(), verbose ? kVerboseLines : kFailureLines);
  }
}

// The hardware and versions are saved in the run's directory, so that a later report shows them as
// they were when it ran.
Json RememberedSetup(const bench::Options& options, const bench::Experiment& experiment,
                     const pb::Run& run, const std::vector<pb::Machine>& machines) {
  const std::string path = JoinPath(run.dir(), "setup.json");
  if (absl::StatusOr<Json> saved = ReadJsonObject(path); saved.ok()) {
    if (run.generation() > 0) saved->Set("resumed", "later, and perhaps on other hardware");
    return *saved;
  }
  const std::string& program = experiment.command[0];
  const bool is_python = absl::StartsWith(BaseName(program), "python");
  Json setup =
      bench::DescribeSetup(run, machines, is_python ? program : UsersPython(options.python));
  if (const auto cards = GetEnv("CUDA_VISIBLE_DEVICES")) setup.Set("CUDA_VISIBLE_DEVICES", *cards);
  if (HasEnded(run.state())) WriteFileAtomically(path, JsonText(setup)).IgnoreError();
  return setup;
}

// Prints and saves the report, and returns the exit status.
int ConcludeBench(const bench::Experiment& experiment, const pb::RunSpec& spec, const pb::Run& run,
                  const Json& setup, bool json) {
  const bench::Results results = bench::CollectResults(experiment, run);
  std::string replay = ReplayCommand(spec);
  if (const Json* cards = setup.Find("CUDA_VISIBLE_DEVICES")) {
    replay = absl::StrCat("CUDA_VISIBLE_DEVICES=", ShellQuote(cards->as_string()), " ", replay);
  }
  const std::string text = bench::WriteUp(results, setup, replay);
  const std::string path =
      JoinPath(DirName(run.dir()), absl::StrCat("benchmark-report-", BaseName(run.dir()), ".txt"));
  const absl::Status saved = WriteFileAtomically(path, text);

  Json document = bench::ResultsJson(results);
  document.Set("setup", setup);
  document.Set("run_dir", run.dir());
  PrintResult(json ? JsonText(document) : text);
  if (saved.ok()) {
    PrintMessage("the report is in ", Printable(path));
  } else {
    PrintWarning(saved.message());
  }
  PrintHowToFinish("bench", run);
  return results.AllRepeatsCount() && saved.ok() ? 0 : kExitFailed;
}

absl::StatusOr<int> ReportEarlierBench(const bench::Options& given, const Args& args) {
  bench::Options original;
  const FlagTable flags = BenchFlags(&original);
  RETURN_IF_ERROR(RefuseFlagsForRunning(args, flags));
  if (args.positional().size() > 1) {
    return Invalid("'", Printable(args.positional().back()),
                   "' belongs to no flag; put quotes around a value that has spaces");
  }
  ASSIGN_OR_RETURN(const std::string dir,
                   FindRunDirectory(given.pool.client, args.positional()[0]));
  ASSIGN_OR_RETURN(SavedRun saved, LoadTrials(dir, "bench", "benchmark"));
  const auto& invocation = saved.spec.invocation();
  // Flags given now win, and are part of what replays this report.
  for (const Flag& flag : InScope(kWithResults, flags)) {
    if (const Words* values = args.Find(flag); values != nullptr && !flag.is_switch()) {
      saved.spec.add_invocation(absl::StrCat("--", flag.name, "=", values->back()));
    }
  }
  ASSIGN_OR_RETURN(const Args replayed,
                   Args::Parse(flags, {invocation.begin() + 2, invocation.end()}));
  RETURN_IF_ERROR(ApplyDefaults(flags));
  RETURN_IF_ERROR(replayed.Apply(flags));
  ASSIGN_OR_RETURN(const bench::Experiment experiment, bench::ReadExperiment(original));
  return ConcludeBench(experiment, saved.spec, saved.record,
                       RememberedSetup(original, experiment, saved.record, {}), given.json);
}

absl::StatusOr<int> BenchMain(bench::Options& given, const Args& args) {
  if (!args.rest().empty()) return Invalid("give the command as --base-cmd '...', not after --");
  if (!args.positional().empty()) return ReportEarlierBench(given, args);
  RETURN_IF_ERROR(CheckNoFlagAmongDimensions(given.dimensions, BenchFlags(&given)));
  ASSIGN_OR_RETURN(const bench::Experiment experiment, bench::ReadExperiment(given));
  ASSIGN_OR_RETURN(const plan::Request request, BenchRequest(given, args, experiment));
  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, plan::MayUseGpus(request)));

  const std::string notice =
      absl::StrCat(Count(std::ssize(experiment.variations), "variation"), ", ",
                   Count(experiment.repeats, "time"), " each, in ", request.run_dir);
  const LaunchOptions options = WatchTrials(
      given, notice, [&](const pb::Task& task) { PrintRepeat(experiment, task, given.verbose); });
  ASSIGN_OR_RETURN(const LaunchResult result, PlanAndLaunch(request, pool, options));
  if (!HasEnded(result.run.state())) return result.exit_status;

  const Json setup = RememberedSetup(given, experiment, result.run, pool.machines());
  const int status = ConcludeBench(experiment, request.settings, result.run, setup, given.json);
  return result.exit_status != 0 ? result.exit_status : status;
}

}  // namespace

Subcommand BenchCommand() {
  return {
      .name = "bench",
      .summary = "compare a trainer's speed under each combination of some flags",
      .usage = {"--base-cmd 'COMMAND' --variations 'A|B'... --target-metric-key KEY [flags]",
                "RUN [flags]"},
      .description =
          R"(Runs the variations one at a time on one worker, each with a fresh --output_dir, and compares
the all_results.json files that they write there. With RUN, reports on an earlier benchmark.

  seedbed bench --base-cmd 'train.py --max_steps 200' --repeat-times 3 \
    --variations '|--fp16|--bf16' '--tf32 0|--tf32 1' --target-metric-key train_samples_per_second
)",
      .handler = Handle(BenchFlags, BenchMain),
  };
}

}  // namespace seedbed
