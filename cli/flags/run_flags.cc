#include "cli/flags/run_flags.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/types.h"
#include "common/base/text.h"
#include "common/run/packing.h"
#include "coordinator/plan/follow_up.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/seeds.h"
#include "coordinator/plan/variants.h"

namespace seedbed {
namespace {

absl::StatusOr<int> ParseStopSignal(absl::string_view text) {
  constexpr std::pair<const char*, int> kSignals[] = {
      {"INT", SIGINT},   {"TERM", SIGTERM}, {"HUP", SIGHUP},  {"QUIT", SIGQUIT},
      {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"KILL", SIGKILL}};
  const std::string upper = absl::AsciiStrToUpper(text);
  for (const auto& [name, number] : kSignals) {
    if (absl::StripPrefix(upper, "SIG") == name || text == absl::StrCat(number)) return number;
  }
  return Invalid("'", text, "' is not one of INT, TERM, HUP, QUIT, USR1, USR2 and KILL");
}

absl::StatusOr<int> ParsePriority(absl::string_view text) {
  if (int priority = 0; absl::SimpleAtoi(text, &priority)) return priority;
  return Invalid("'", text, "' is not a whole number, such as 5 or -1");
}

absl::StatusOr<int64_t> ParseGpuMillis(absl::string_view text) {
  if (text == "auto") return kAutoGpus;
  ASSIGN_OR_RETURN(const int64_t millis, ParseMillis(text));
  if (millis < 1000 || millis % 1000 == 0) return millis;
  return Invalid("a seed cannot have ", text,
                 " GPUs; ask for a whole number, or a fraction below 1");
}

// A bare number is bytes, which nobody means: sbatch reads it as MiB, and people as GiB.
absl::StatusOr<int64_t> ParseMemory(absl::string_view text) {
  ASSIGN_OR_RETURN(const int64_t bytes, ParseBytes(text));
  if (bytes == 0 || bytes >= (1 << 20)) return bytes;
  return Invalid("'", text, "' is less than 1 MiB; give a unit, as in 512M or 16G");
}

absl::Status SetAxes(const Words& texts, plan::Request* request) {
  Words varied;
  for (const std::string& text : texts) {
    absl::StatusOr<plan::Axis> axis = plan::ParseAxis(text);
    RETURN_IF_ERROR(Annotate(axis.status(), "--vary"));
    if (std::ranges::count(varied, axis->name) > 0) {
      return Invalid("--vary ", axis->name, " is given twice; list its values once, as A,B");
    }
    varied.push_back(axis->name);
    SetAxis(*std::move(axis), request);
  }
  return absl::OkStatus();
}

void RequireLabels(const Words& labels, pb::Placement* placement) {
  for (const std::string& label : labels) {
    const size_t equals = label.find('=');
    (*placement->mutable_required_labels())[ValidUtf8(label.substr(0, equals))] =
        ValidUtf8(label.substr(equals + 1));
  }
}

void Share(const plan::VariantRequest& more, plan::Request* request) {
  request->shared = plan::Combine(std::move(request->shared), more);
}

auto Replacing(google::protobuf::RepeatedPtrField<std::string>* field) {
  return [field](const Words& words) {
    field->Clear();
    for (const std::string& word : words) field->Add(ValidUtf8(word));
  };
}

absl::StatusOr<Words> ReadVariables(const Given& given) {
  const auto is_name = [](const std::string& word) {
    return !word.empty() &&
           std::ranges::all_of(word, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  };
  Given pairs = given;
  std::erase_if(pairs.words, is_name);
  RETURN_IF_ERROR(as::ReadPairs(pairs).status());
  return given.words;
}

constexpr FlagType<Words> kVariableList = {Form::kPairs, ReadVariables};
constexpr FlagType<int> kPriority = {Form::kInteger, as::ParsedBy<ParsePriority>};
constexpr FlagType<int> kStopSignal = {Form::kWord, as::ParsedBy<ParseStopSignal>};
constexpr FlagType<int64_t> kGpuMillis = {Form::kWord, as::ParsedBy<ParseGpuMillis>};
constexpr FlagType<int64_t> kMemoryBytes = {Form::kWord, as::ParsedBy<ParseMemory>};
constexpr FlagType<Words> kAxisList = {Form::kAxes, as::ReadWords};
constexpr FlagType<Words> kSettingList = {Form::kSettings, as::ReadPairs};

constexpr int kInAnyTask = kInExec | kInExperiments;

// Where a row has no fallback, the default is the planner's, and its help quotes `usual`.
// clang-format off
FlagTable SweepFlags(plan::Request* request, const plan::Request& usual) {
  pb::RunSpec* spec = &request->settings;
  return {
      {"seeds", kSeedList, "LIST", "seeds and inclusive ranges, such as 0-9,42 (default " + absl::StrJoin(usual.seeds, ",") + ")",
       &request->seeds, {.aliases = {"-s"}, .conflict = plan::kEachHasItsSeeds}},
      {"name", as::kNonEmpty, "NAME", "what the run is called (default: after the config or the script)",
       &request->name, {.scope = kInExperiments}},
      {"run-dir", as::kPath, "DIR", "a new or empty directory (default: the config's multi_run.run_dir, else runs/DATE_TIME_NAME)",
       &request->run_dir},
      {"vary", kAxisList, "NAME=A,B", "a variant for each value, which is {NAME}; several give their product",
       [=](const Words& axes) { return SetAxes(axes, request); }},
      {"by", as::kNonEmpty, "AXIS", "its values are different problems, and variants are compared only within one; or none (default: an axis such as env or dataset)",
       [=](const std::string& axis) { spec->set_by(Printable(axis)); }, {.topic = Topic::kComparing}},
      {"paired", as::kSwitch, "", "compare variants by each seed's difference",
       [=](bool on) { spec->set_paired(on); }, {.topic = Topic::kComparing}},
      {"base-config", as::kEach, "FILE", "plain YAML files, merged in order and written for each seed as {config}",
       [=](Words paths) { for (std::string& path : paths) path = plan::ExpandHome(path); request->base_configs = std::move(paths); }, {.topic = Topic::kConfigs}},
      {"set", kSettingList, "KEY=VALUE", "a dotted key of {config}; the value is JSON if it parses, else text",
       [=](const Words& pairs) { Share({.settings = pairs}, request); }, {.topic = Topic::kConfigs, .scope = kInVariant}},
      {"single-node", as::kSwitch, "", "keep all seeds and the monitor on one worker",
       [=](bool on) { spec->mutable_placement()->set_single_node(on); }, {.topic = Topic::kPlacement, .aliases = {"-sn"}}},
      {"max-parallel", as::kPositiveInt, "N", "the most seeds that run at once",
       [=](int most) { spec->mutable_placement()->set_max_parallel(most); }, {.scope = kInResume}},
      {"priority", kPriority, "N", "on a cluster, the seeds of a run with a higher one start first (default 0)",
       [=](int priority) { spec->set_priority(priority); }, {.topic = Topic::kQueueing, .scope = kInResume | kInAnyTask}},
      {"keep-going", as::kSwitch, "", "let the other seeds finish when one has failed",
       [=](bool on) { spec->mutable_failure()->set_keep_going(on); }, {.scope = kInResume}},
      {"resume-args", as::kWords, "'ARGS'", "appended when the seed's directory holds a whole checkpoint, which is {checkpoint}",
       &request->resume_args, {.topic = Topic::kFailures, .scope = kInResume}},
      {"checkpoint-pattern", as::kNonEmpty, "GLOB", "finds checkpoints in a seed's directory, for a layout that is not known",
       &request->checkpoint_pattern, {.topic = Topic::kFailures, .scope = kInResume}},
      {"on-finish", as::kScript, "'COMMAND'", "run by sh when the run has ended, with its record on standard input",
       spec->mutable_on_finish(), {.topic = Topic::kQueueing, .scope = kInExperiments}},
  };
}

FlagTable ResourceFlags(plan::ResourceRequest* resources) {
  constexpr int kAnywhere = kInVariant | kInResume | kInAnyTask;
  return {
      {"num-gpus", kGpuMillis, "AMOUNT", "for each seed: a whole number, a fraction below 1, or auto to find how many seeds a card should hold (default 1; 0 if no worker has one)",
       &resources->gpu_millis, {.aliases = {"-ng"}, .scope = kAnywhere}},
      {"num-cpus", as::kMillis, "AMOUNT", "for each seed (default: with a GPU 7, or that GPU's share of the CPUs if fewer; else 1)",
       &resources->cpu_millis, {.aliases = {"-nc"}, .scope = kAnywhere}},
      {"memory", kMemoryBytes, "SIZE", "for each seed, such as 16G; counted in placement, and enforced only with --enforce-memory",
       &resources->memory_bytes, {.topic = Topic::kPlacement, .scope = kAnywhere}},
      {"gpu-memory", kMemoryBytes, "SIZE", "must be free on the card before a seed starts",
       &resources->gpu_memory_bytes, {.topic = Topic::kPlacement, .scope = kAnywhere}},
  };
}

// Where and how a task is started and stopped.
FlagTable TaskFlags(plan::Request* request, const plan::Request& usual) {
  static constexpr char kSnapshotOrNot[] = "--snapshot and --no-snapshot contradict";
  pb::Placement* placement = request->settings.mutable_placement();
  pb::FailurePolicy* failure = request->settings.mutable_failure();
  pb::StopPolicy* stop = request->settings.mutable_stop();
  const auto shipping = [=] { return request->settings.mutable_shipping(); };
  return {
      {"spread", as::kSwitch, "", "put fractions on the emptiest GPU, not the fullest",
       [=](bool on) { placement->set_spread(on); }, {.topic = Topic::kPlacement, .scope = kInAnyTask}},
      {"pin", as::kSwitch, "", "give each seed cores of its own, near its GPU",
       [=](bool on) { request->settings.mutable_confinement()->set_pin(on); }, {.topic = Topic::kPlacement, .scope = kInAnyTask | kInResume}},
      {"enforce-memory", as::kSwitch, "", "kill a seed that outgrows --memory",
       [=](bool on) { request->settings.mutable_confinement()->set_enforce_memory(on); }, {.topic = Topic::kPlacement, .scope = kInAnyTask | kInResume}},
      {"nodes", as::kPositiveInt, "N", absl::StrCat("workers that one seed spans (default ", usual.settings.placement().nodes(), ")"),
       [=](int nodes) { placement->set_nodes(nodes); }, {.topic = Topic::kPlacement, .scope = kInAnyTask}},
      {"require", as::kPairs, "KEY=VALUE", "a label that the worker must have",
       [=](const Words& labels) { RequireLabels(labels, placement); }, {.topic = Topic::kPlacement, .scope = kInAnyTask}},
      {"max-retries", as::kCount, "N", absl::StrCat("further attempts of a seed that fails (default ", usual.settings.failure().max_retries(), ")"),
       [=](int most) { failure->set_max_retries(most); }, {.topic = Topic::kFailures, .aliases = {"-mr"}, .scope = kInAnyTask | kInResume}},
      {"max-lost", as::kCount, "N", absl::StrCat("restarts of a seed whose worker is lost (default ", usual.settings.failure().max_lost(), ")"),
       [=](int most) { failure->set_max_lost(most); }, {.topic = Topic::kFailures, .scope = kInAnyTask | kInResume}},
      {"timeout", as::kDurationMs, "DURATION", "fail an attempt that takes longer",
       [=](int64_t ms) { stop->set_timeout_ms(ms); }, {.topic = Topic::kFailures, .scope = kInAnyTask | kInResume}},
      {"stall-timeout", as::kDurationMs, "DURATION", "fail an attempt that writes no output or metrics for that long",
       [=](int64_t ms) { stop->set_stall_timeout_ms(ms); }, {.topic = Topic::kFailures, .scope = kInAnyTask | kInResume}},
      {"grace", as::kDurationMs, "DURATION", "from the stop signal to SIGKILL (default " + FormatDurationMs(usual.settings.stop().grace_ms()) + ")",
       [=](int64_t ms) { stop->set_grace_ms(ms); }, {.topic = Topic::kFailures, .scope = kInAnyTask | kInResume}},
      {"stop-signal", kStopSignal, "SIGNAL", "what asks a seed to stop (default {default})",
       [=](int signal) { stop->set_signal(signal); }, {.topic = Topic::kFailures, .fallback = "INT", .scope = kInAnyTask}},
      {"env", kVariableList, "NAME=VALUE", "a variable for the seeds; NAME alone passes yours, and never saves it",
       [=](const Words& pairs) { Share({.env = pairs}, request); }, {.topic = Topic::kEnvironment, .scope = kInAnyTask | kInVariant | kInResume}},
      {"unbuffer-python", as::kSwitch, "", "set PYTHONUNBUFFERED",
       [=](bool) { Share({.env = {"PYTHONUNBUFFERED=1"}}, request); }, {.topic = Topic::kEnvironment, .aliases = {"-u"}, .scope = kInAnyTask}},
      {"setup", as::kScript, "'COMMAND'", "run by sh once on each worker, before its first seed",
       request->settings.mutable_setup(), {.topic = Topic::kEnvironment, .scope = kInAnyTask}},
      {"activate", as::kScript, "'COMMAND'", "run by bash before each seed, in the same shell: 'conda activate lab'",
       request->settings.mutable_activate(), {.topic = Topic::kEnvironment, .scope = kInAnyTask | kInResume}},
      {"send", as::kEach, "PATH", "also copy this to machines that share no file system, though git ignores it",
       [=](const Words& paths) { *shipping()->mutable_send() = {paths.begin(), paths.end()}; }, {.topic = Topic::kShipping, .scope = kInAnyTask | kInResume}},
      {"remote-data", as::kNonEmpty, "DIR", "what data leads to on those machines",
       [=](const std::string& dir) { shipping()->set_remote_data(dir); }, {.topic = Topic::kShipping, .scope = kInAnyTask | kInResume}},
      {"leave", as::kEach, "GLOB", "files in a seed's directory that need not come home from them",
       [=](const Words& globs) { *shipping()->mutable_leave() = {globs.begin(), globs.end()}; }, {.topic = Topic::kShipping, .scope = kInAnyTask | kInResume}},
      {"snapshot", as::kToggle, "", "run from a copy of the working directory (default for Hydra, with --data-src, and where files must travel)",
       &request->snapshot, {.topic = Topic::kEnvironment, .scope = kInAnyTask, .conflict = kSnapshotOrNot}},
      {"no-snapshot", as::kSwitch, "", "run from the working directory itself",
       [=](bool) { request->snapshot = false; }, {.topic = Topic::kEnvironment, .scope = kInAnyTask, .conflict = kSnapshotOrNot}},
      {"chdir", as::kPath, "DIR", "where each seed starts, such as {dir}; files that the command names are still found",
       &request->chdir, {.topic = Topic::kEnvironment, .scope = kInAnyTask}},
      {"data-src", as::kPath, "DIR", "what data in the snapshot leads to (default ./" + usual.data_src + ")",
       &request->data_src, {.topic = Topic::kEnvironment, .aliases = {"-d"}, .scope = kInAnyTask}},
  };
}

FlagTable HydraFlags(RunOptions* options, const plan::Request& usual) {
  plan::HydraProject* hydra = &options->request.hydra;
  FlagTable details = {
      {"config-dir", as::kPath, "DIR", "its configs (default: diffusion_policy/config, configs, config or conf)",
       &hydra->config_dir, {.topic = Topic::kHydra, .aliases = {"-cd"}}},
      {"seed-key", as::kNonEmpty, "KEY", "its key for the seed (default: training.seed, else seed)", &hydra->seed_key, {.topic = Topic::kHydra}},
      {"script", as::kPath, "FILE", "its program (default " + usual.hydra.script + ")", &hydra->script, {.topic = Topic::kHydra}},
      {"python", as::kPath, "PROGRAM", "its interpreter (default " + usual.python + ")", &options->request.python, {.topic = Topic::kHydra}},
  };
  for (Flag& flag : details) {
    flag.set = [options, set = flag.set](const Given& given) {
      if (options->hydra_flag.empty()) options->hydra_flag = given.flag;
      return set(given);
    };
  }
  return FlagTable{{"config-name", as::kNonEmpty, "NAME", "run a Hydra project with this config",
                    &hydra->config_name, {.topic = Topic::kHydra, .aliases = {"-cn"}}}} + std::move(details);
}

FlagTable MonitorTaskFlags(plan::Request* request, const plan::Request& usual) {
  static constexpr char kMonitorOrNot[] = "--monitor-cmd and --no-monitor contradict";
  pb::RunSpec* spec = &request->settings;
  return {
      {"monitor-key", as::kEach, "KEY", "a metric to follow (default: all; for Hydra, test/mean_score)",
       Replacing(spec->mutable_monitor_keys()), {.topic = Topic::kMetrics, .aliases = {"-k"}}},
      {"metrics-from", as::kEach, "PATH", "where in a seed's directory its metrics are, if they are not found",
       Replacing(spec->mutable_metrics_from()), {.topic = Topic::kMetrics}},
      {"step-key", as::kNonEmpty, "NAME", "the field that gives a metric's step, if the wrong one is taken",
       spec->mutable_step_key(), {.topic = Topic::kMetrics}},
      {"metric-pattern", as::kEach, "'KEY=REGEX'", "the first group, in a line of the logs, is a value of KEY",
       Replacing(spec->mutable_metric_patterns()), {.topic = Topic::kMetrics}},
      {"monitor-max-retries", as::kCount, "N", absl::StrCat("restarts of the monitor (default ", usual.settings.failure().monitor_max_retries(), ")"),
       [=](int most) { spec->mutable_failure()->set_monitor_max_retries(most); }, {.topic = Topic::kMetrics, .aliases = {"--monitor_max_retires"}}},
      {"monitor-cmd", as::kScript, "'COMMAND'", "your own monitor, run by sh for each variant, and sent SIGINT at the end",
       [=](const std::string& command) { request->monitor = true; request->monitor_command = command; }, {.topic = Topic::kMetrics, .conflict = kMonitorOrNot}},
      {"no-monitor", as::kSwitch, "", "run no monitor",
       [=](bool) { request->monitor = false; }, {.topic = Topic::kMetrics, .conflict = kMonitorOrNot}},
  };
}

// Any of these gives the run a stopping rule. The planner checks that they agree.
FlagTable StoppingFlags(plan::Request* request) {
  const auto rule = [=] { return request->settings.mutable_stopping_rule(); };
  return FlagTable{
      {"until-decided", as::kSwitch, "", "add batches the size of --seeds until each variant is shown better or worse than the baseline",
       [=](bool on) { rule()->set_until_decided(on); }, {.topic = Topic::kStopping}},
      {"until-best", as::kSwitch, "", "add such batches, dropping variants that cannot be the best, until one is left; needs --margin",
       [=](bool on) { rule()->set_until_best(on); }, {.topic = Topic::kStopping}},
      {"until-ci", as::kPositiveNumber, "WIDTH", "add such batches until the 95% interval of each variant's mean is no wider",
       [=](double width) { rule()->set_ci_width(width); }, {.topic = Topic::kStopping}},
      {"max-seeds", as::kPositiveInt, "N", "the most seeds that those give a variant (default for --until-ci: 30)",
       [=](int most) { rule()->set_max_seeds(most); }, {.topic = Topic::kStopping}},
      {"baseline", as::kNonEmpty, "VARIANT", "what the others are compared with; with --by, a method (default: the first)",
       [=](const std::string& name) { rule()->set_baseline(Printable(name)); }, {.topic = Topic::kStopping}},
      {"alpha", as::kPositiveNumber, "CHANCE", "of any false finding in the whole run (default 0.05)",
       [=](double alpha) { rule()->set_alpha(alpha); }, {.topic = Topic::kStopping}},
      {"margin", as::kPositiveNumber, "AMOUNT", "a difference too small to matter: what counts as equivalent, or how far from the best a winner may be",
       [=](double margin) { rule()->set_margin(margin); }, {.topic = Topic::kStopping}},
      {"confirm-seeds", as::kPositiveInt, "N", "the fresh seeds that measure the winner of --until-best (default 10)",
       [=](int seeds) { rule()->set_confirm_seeds(seeds); }, {.topic = Topic::kStopping}},
      {"test", as::kNonEmpty, "KIND", "what --until-decided goes by: means (default), or ranks, for scores that sometimes collapse",
       [=](const std::string& kind) { rule()->set_test(Printable(kind)); }, {.topic = Topic::kStopping}},
      {"reduce", as::kNonEmpty, "HOW", "a seed's score from its curve: last (default), max, min, mean-last:N, at-max:KEY, at-min:KEY, at:STEP or auc",
       [=](const std::string& how) { rule()->set_reduce(Printable(how)); }, {.topic = Topic::kStopping}},
  } + DirectionFlags(Topic::kStopping, "a lower score is better; assumed for losses, errors and times",
                     "a higher score is better, whatever the key is called",
                     [=](bool minimize) { rule(); request->minimize = minimize; });
}

}  // namespace

FlagTable DirectionFlags(Topic topic, const char* minimize, const char* maximize, const std::function<void(bool)>& set) {
  const FlagTraits either = {.topic = topic, .conflict = "--minimize and --maximize contradict each other; give one"};
  return {{"minimize", as::kSwitch, "", minimize, [=](bool) { set(true); }, either},
          {"maximize", as::kSwitch, "", maximize, [=](bool) { set(false); }, either}};
}

FlagTable SourceFlags(NamedSources* sources) {
  return {
      {"after", as::kEach, "RUN", "start once that run has succeeded, and be cancelled if it does not",
       [=](Words runs) { for (std::string& run : runs) run = plan::ExpandHome(run); sources->after = std::move(runs); }, {.topic = Topic::kQueueing, .scope = kInExec}},
      {"each", as::kPath, "RUN", "once that run has ended, a seed for each that succeeded there, with {source.dir} and {source.checkpoint}",
       &sources->each, {.topic = Topic::kQueueing, .conflict = plan::kEachHasItsSeeds}},
  };
}

FlagTable DryRunFlag(RunOptions* options) {
  return {{"dry-run", as::kSwitch, "", "print the plan, and create nothing", &options->request.dry_run}};
}

FlagTable OutputFlags(RunOptions* options) {
  return {
      {"detach", as::kSwitch, "", "print the run's id and leave it running", &options->detach},
      {"quiet", as::kSwitch, "", "print only failures and warnings", &options->quiet, {.aliases = {"-q"}}},
      {"json", as::kSwitch, "", "print the run record, and nothing else, on standard output", &options->json},
  };
}
// clang-format on

FlagTable RequestFlags(RunOptions* options) {
  plan::Request* request = &options->request;
  const plan::Request usual;
  return SweepFlags(request, usual) + SourceFlags(&options->sources) +
         ResourceFlags(&request->shared.resources) + TaskFlags(request, usual) +
         HydraFlags(options, usual) + MonitorTaskFlags(request, usual) + StoppingFlags(request);
}

FlagTable RunFlags(RunOptions* options) {
  return RequestFlags(options) + PoolFlags(&options->pool) + DryRunFlag(options) +
         OutputFlags(options);
}

absl::StatusOr<std::vector<int64_t>> ReadSeeds(const Given& given) {
  return as::ParsedBy<plan::ParseSeeds>({given.flag, {absl::StrJoin(given.words, ",")}});
}

void SetAxis(plan::Axis axis, plan::Request* request) {
  const auto earlier = std::ranges::find(request->axes, axis.name, &plan::Axis::name);
  if (earlier == request->axes.end()) {
    request->axes.push_back(std::move(axis));
  } else {
    *earlier = std::move(axis);
  }
}

}  // namespace seedbed
