#include "cli/flags/run_flags.h"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "cli/client/submit_target.h"
#include "cli/follow/launch.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/seeds.h"
#include "coordinator/plan/variants.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable SweepFlags() {
  return {
      {"seeds", "LIST", "seeds and inclusive ranges, such as 0-9,42 (default 42,43,44)", {"-s"}},
      {"name", "NAME", "what the run is called (default: after the config or the script)"},
      {"run-dir", "DIR", "a new or empty directory (default: the config's multi_run.run_dir, else runs/DATE_TIME_NAME)"},
      {"vary", "NAME=A,B", "a variant for each value, which is {NAME}; several give their product", {}, true},
      {"base-config", "FILE", "plain YAML files, merged in order and written for each seed as {config}", {}, true},
      {"set", "KEY=VALUE", "a dotted key of {config}; the value is JSON if it parses, else text", {}, true},
      {"single-node", "", "keep all seeds and the monitor on one worker", {"-sn"}},
      {"max-parallel", "N", "the most seeds that run at once"},
      {"keep-going", "", "let the other seeds finish when one has failed"},
      {"resume-args", "'ARGS'", "appended when the seed's directory holds a whole checkpoint, which is {checkpoint}"},
      {"checkpoint-pattern", "GLOB", "finds checkpoints in a seed's directory, for a layout that is not known"},
      {"on-finish", "'COMMAND'", "run by sh when the run has ended, with its record on standard input"},
  };
}

FlagTable HydraFlags() {
  return {
      {"config-name", "NAME", "run a Hydra project with this config", {"-cn"}},
      {"config-dir", "DIR", "its configs (default: diffusion_policy/config, configs, config or conf)", {"-cd"}},
      {"seed-key", "KEY", "its key for the seed (default: training.seed, else seed)"},
      {"script", "FILE", "its program (default train.py)"},
      {"python", "PROGRAM", "its interpreter (default python)"},
  };
}

FlagTable MonitorTaskFlags() {
  return {
      {"monitor-key", "KEY", "a metric to follow (default: all; for Hydra, test/mean_score)", {"-k"}, true},
      {"metrics-from", "PATH", "where in a seed's directory its metrics are, if they are not found", {}, true},
      {"monitor-max-retries", "N", "restarts of the monitor (default 3)", {"--monitor_max_retires"}},
      {"monitor-cmd", "'COMMAND'", "your own monitor, run by sh with 1 CPU, and sent SIGINT at the end"},
      {"no-monitor", "", "run no monitor"},
  };
}

FlagTable StoppingFlags() {
  return {
      {"until-decided", "", "add batches the size of --seeds until each variant is shown better or worse than the baseline"},
      {"until-ci", "WIDTH", "add such batches until the 95% interval of each variant's mean is no wider"},
      {"max-seeds", "N", "the most seeds that those give a variant (default for --until-ci: 30)"},
      {"baseline", "VARIANT", "what the others are compared with (default: the first)"},
      {"alpha", "CHANCE", "of any false finding in the whole run (default 0.05)"},
      {"margin", "AMOUNT", "also stop where the difference is shown to be smaller than this"},
      {"reduce", "HOW", "a seed's score from its curve: last (default), max, min or mean-last:N"},
      {"minimize", "", "a lower score is better; assumed for losses, errors and times"},
      {"maximize", "", "a higher score is better, whatever the key is called"},
  };
}
// clang-format on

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

absl::StatusOr<int64_t> ParseGpuMillis(absl::string_view text) {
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

// The values of a repeatable flag, each of which must be KEY=VALUE.
absl::StatusOr<std::vector<std::string>> GetPairs(const Args& args, const std::string& flag) {
  std::vector<std::string> pairs = args.GetAll(flag);
  for (const std::string& pair : pairs) {
    if (const size_t equals = pair.find('='); equals == 0 || equals == std::string::npos) {
      return Invalid("--", flag, ": '", Printable(pair), "' is not KEY=VALUE");
    }
  }
  return pairs;
}

absl::Status ApplyPlacement(const Args& args, pb::Placement* placement) {
  if (args.Has("single-node")) placement->set_single_node(true);
  if (args.Has("spread")) placement->set_spread(true);
  ASSIGN_OR_RETURN(const int nodes, args.GetInt("nodes", placement->nodes(), 1));
  ASSIGN_OR_RETURN(const int most, args.GetInt("max-parallel", placement->max_parallel(), 1));
  placement->set_nodes(nodes);
  placement->set_max_parallel(most);
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, GetPairs(args, "require"));
  for (const std::string& label : labels) {
    const size_t equals = label.find('=');
    (*placement->mutable_required_labels())[ValidUtf8(label.substr(0, equals))] =
        ValidUtf8(label.substr(equals + 1));
  }
  return absl::OkStatus();
}

absl::Status ApplyFailurePolicy(const Args& args, pb::FailurePolicy* policy) {
  if (args.Has("keep-going")) policy->set_keep_going(true);
  ASSIGN_OR_RETURN(const int retries, args.GetInt("max-retries", policy->max_retries()));
  ASSIGN_OR_RETURN(const int lost, args.GetInt("max-lost", policy->max_lost()));
  ASSIGN_OR_RETURN(const int monitor,
                   args.GetInt("monitor-max-retries", policy->monitor_max_retries()));
  policy->set_max_retries(retries);
  policy->set_max_lost(lost);
  policy->set_monitor_max_retries(monitor);
  return absl::OkStatus();
}

absl::Status ApplyStopPolicy(const Args& args, pb::StopPolicy* policy) {
  ASSIGN_OR_RETURN(const int signal, args.Get("stop-signal", ParseStopSignal, policy->signal()));
  ASSIGN_OR_RETURN(const int64_t grace, args.Get("grace", ParseDurationMs, policy->grace_ms()));
  ASSIGN_OR_RETURN(const int64_t limit, args.Get("timeout", ParseDurationMs, policy->timeout_ms()));
  ASSIGN_OR_RETURN(const int64_t stall,
                   args.Get("stall-timeout", ParseDurationMs, policy->stall_timeout_ms()));
  policy->set_signal(signal);
  policy->set_grace_ms(grace);
  policy->set_timeout_ms(limit);
  policy->set_stall_timeout_ms(stall);
  return absl::OkStatus();
}

// Any of these flags makes a rule. Whether they agree is for the planner to say.
absl::Status ApplyStoppingRule(const Args& args, plan::Request* request) {
  using Rule = pb::StoppingRule;
  if (std::ranges::none_of(StoppingFlags(),
                           [&](const Flag& flag) { return args.Has(flag.name); })) {
    return absl::OkStatus();
  }
  Rule& rule = *request->settings.mutable_stopping_rule();
  if (args.Has("until-decided")) rule.set_until_decided(true);
  RETURN_IF_ERROR(ApplyDirection(args, &request->minimize));
  ASSIGN_OR_RETURN(const int most, args.GetInt("max-seeds", rule.max_seeds(), 1));
  rule.set_max_seeds(most);
  for (const auto& [flag, set] :
       {std::pair("until-ci", &Rule::set_ci_width), std::pair("alpha", &Rule::set_alpha),
        std::pair("margin", &Rule::set_margin)}) {
    if (!args.Has(flag)) continue;
    ASSIGN_OR_RETURN(const double amount, args.GetDouble(flag, 0));
    if (amount <= 0) return Invalid("--", flag, " must be above 0, not ", amount);
    (rule.*set)(amount);
  }
  for (const auto& [flag, field] : {std::pair("baseline", rule.mutable_baseline()),
                                    std::pair("reduce", rule.mutable_reduce())}) {
    if (!args.Has(flag)) continue;
    if (args.Get(flag).empty()) return Invalid("--", flag, " is empty");
    *field = Printable(args.Get(flag));
  }
  return absl::OkStatus();
}

// An empty value is most likely a shell variable that was not set, so it is no default.
absl::Status ApplyWords(const Args& args, plan::Request* request) {
  constexpr bool kPath = true;
  constexpr bool kText = false;
  for (const auto& [flag, field, is_path] : {
           std::tuple("name", &request->name, kText),
           std::tuple("run-dir", &request->run_dir, kPath),
           std::tuple("data-src", &request->data_src, kPath),
           std::tuple("config-name", &request->hydra.config_name, kText),
           std::tuple("config-dir", &request->hydra.config_dir, kPath),
           std::tuple("seed-key", &request->hydra.seed_key, kText),
           std::tuple("script", &request->hydra.script, kPath),
           std::tuple("python", &request->python, kPath),
           std::tuple("checkpoint-pattern", &request->checkpoint_pattern, kText),
           std::tuple("monitor-cmd", &request->monitor_command, kText),
           std::tuple("setup", request->settings.mutable_setup(), kText),
           std::tuple("on-finish", request->settings.mutable_on_finish(), kText),
       }) {
    if (!args.Has(flag)) continue;
    if (args.Get(flag).empty()) return Invalid("--", flag, " is empty");
    *field = is_path ? plan::ExpandHome(args.Get(flag)) : args.Get(flag);
  }
  return absl::OkStatus();
}

absl::Status ApplyLists(const Args& args, plan::Request* request) {
  ASSIGN_OR_RETURN(request->seeds, args.Get("seeds", plan::ParseSeeds, std::cref(request->seeds)));
  ASSIGN_OR_RETURN(request->resume_args,
                   args.Get("resume-args", ShellSplit, std::cref(request->resume_args)));
  if (args.Has("base-config")) request->base_configs = args.GetAll("base-config");
  for (std::string& path : request->base_configs) path = plan::ExpandHome(path);
  for (const auto& [flag, field] :
       {std::pair("monitor-key", request->settings.mutable_monitor_keys()),
        std::pair("metrics-from", request->settings.mutable_metrics_from())}) {
    if (args.Has(flag)) field->Clear();
    for (const std::string& value : args.GetAll(flag)) field->Add(ValidUtf8(value));
  }
  std::vector<std::string> varied;
  for (const std::string& text : args.GetAll("vary")) {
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

// Which of two flags that exclude each other was given: true for the first.
absl::StatusOr<std::optional<bool>> EitherFlag(const Args& args, const char* yes, const char* no) {
  if (args.Has(yes) && args.Has(no)) return Invalid("--", yes, " and --", no, " contradict");
  if (!args.Has(yes) && !args.Has(no)) return std::nullopt;
  return args.Has(yes);
}

}  // namespace

// clang-format off
FlagTable ResourceFlags() {
  return {
      {"num-gpus", "AMOUNT", "for each seed: a whole number, or a fraction below 1 (default 1; 0 if no worker has one)", {"-ng"}},
      {"num-cpus", "AMOUNT", "for each seed (default: with a GPU 7, or that GPU's share of the CPUs if fewer; else 1)", {"-nc"}},
      {"memory", "SIZE", "for each seed, such as 16G; counted in placement, and not enforced"},
      {"gpu-memory", "SIZE", "must be free on the card before a seed starts"},
  };
}

FlagTable TaskFlags() {
  return ResourceFlags() + FlagTable{
      {"spread", "", "put fractions on the emptiest GPU, not the fullest"},
      {"nodes", "N", "workers that one seed spans (default 1)"},
      {"require", "KEY=VALUE", "a label that the worker must have", {}, true},
      {"max-retries", "N", "further attempts of a seed that fails (default 0)", {"-mr"}},
      {"max-lost", "N", "restarts of a seed whose worker is lost (default 3)"},
      {"timeout", "DURATION", "fail an attempt that takes longer"},
      {"stall-timeout", "DURATION", "fail an attempt that writes no output or metrics for that long"},
      {"grace", "DURATION", "from the stop signal to SIGKILL (default 30s)"},
      {"stop-signal", "SIGNAL", "what asks a seed to stop (default INT)"},
      {"env", "NAME=VALUE", "a variable for the seeds", {}, true},
      {"unbuffer-python", "", "set PYTHONUNBUFFERED", {"-u"}},
      {"setup", "'COMMAND'", "run by sh once on each worker, before its first seed"},
      {"snapshot", "", "run from a copy of the working directory (default for Hydra, and with --data-src)"},
      {"no-snapshot", "", "run from the working directory itself"},
      {"data-src", "DIR", "what data in the snapshot leads to (default ./data)", {"-d"}},
  };
}
// clang-format on

FlagTable RunFlags() {
  return SweepFlags() + TaskFlags() + HydraFlags() + MonitorTaskFlags() + StoppingFlags() +
         PoolFlags() + FlagTable{{"dry-run", "", "print the plan, and create nothing"}} +
         OutputFlags();
}

FlagTable SomeRunFlags(const std::vector<std::string>& names) {
  FlagTable flags = RunFlags();
  std::erase_if(flags, [&](const Flag& flag) { return std::ranges::count(names, flag.name) == 0; });
  return flags;
}

absl::Status ApplyVariantFlags(const Args& args, plan::VariantRequest* variant) {
  plan::VariantRequest more;
  for (const auto& [flag, parse, field] : {
           std::tuple("num-gpus", &ParseGpuMillis, &more.resources.gpu_millis),
           std::tuple("num-cpus", &ParseMillis, &more.resources.cpu_millis),
           std::tuple("memory", &ParseMemory, &more.resources.memory_bytes),
           std::tuple("gpu-memory", &ParseMemory, &more.resources.gpu_memory_bytes),
       }) {
    if (!args.Has(flag)) continue;
    ASSIGN_OR_RETURN(*field, args.Get(flag, parse, 0));
  }
  ASSIGN_OR_RETURN(more.env, GetPairs(args, "env"));
  ASSIGN_OR_RETURN(more.settings, GetPairs(args, "set"));
  if (args.Has("unbuffer-python")) more.env.emplace_back("PYTHONUNBUFFERED=1");
  *variant = plan::Combine(std::move(*variant), more);
  return absl::OkStatus();
}

absl::Status ApplyRunFlags(const Args& args, plan::Request* request) {
  RETURN_IF_ERROR(ApplyVariantFlags(args, &request->shared));
  RETURN_IF_ERROR(ApplyPlacement(args, request->settings.mutable_placement()));
  RETURN_IF_ERROR(ApplyFailurePolicy(args, request->settings.mutable_failure()));
  RETURN_IF_ERROR(ApplyStopPolicy(args, request->settings.mutable_stop()));
  RETURN_IF_ERROR(ApplyStoppingRule(args, request));
  RETURN_IF_ERROR(ApplyWords(args, request));
  RETURN_IF_ERROR(ApplyLists(args, request));
  ASSIGN_OR_RETURN(const auto snapshot, EitherFlag(args, "snapshot", "no-snapshot"));
  ASSIGN_OR_RETURN(const auto monitor, EitherFlag(args, "monitor-cmd", "no-monitor"));
  if (snapshot) request->snapshot = snapshot;
  if (monitor) request->monitor = *monitor;
  if (args.Has("dry-run")) request->dry_run = true;
  return absl::OkStatus();
}

void SetAxis(plan::Axis axis, plan::Request* request) {
  const auto earlier = std::ranges::find(request->axes, axis.name, &plan::Axis::name);
  if (earlier == request->axes.end()) {
    request->axes.push_back(std::move(axis));
  } else {
    *earlier = std::move(axis);
  }
}

absl::Status ApplyDirection(const Args& args, std::optional<bool>* minimize) {
  if (args.Has("minimize") && args.Has("maximize")) {
    return Invalid("--minimize and --maximize contradict each other; give one");
  }
  if (args.Has("minimize") || args.Has("maximize")) *minimize = args.Has("minimize");
  return absl::OkStatus();
}

}  // namespace seedbed
