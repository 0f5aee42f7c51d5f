// `seedbed compose`: prints a Hydra project's config.
#include "coordinator/compose/compose.h"

#include <ctime>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/flags/subcommand.h"
#include "coordinator/compose/sweep.h"
#include "coordinator/compose/value.h"
#include "coordinator/compose/writer.h"

namespace seedbed {
namespace {

// Converts with mktime, because `${now:}` converts back with the C library too.
absl::StatusOr<absl::Time> ParseLocalTime(absl::string_view text) {
  const std::string iso = absl::StrReplaceAll(text, {{" ", "T"}});
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
    absl::Time as_utc;
    if (!absl::ParseTime(format, iso, &as_utc, nullptr)) continue;
    struct tm local = absl::ToTM(as_utc, absl::UTCTimeZone());
    local.tm_isdst = -1;
    return absl::FromTimeT(std::mktime(&local)) + (as_utc - absl::FromTimeT(absl::ToTimeT(as_utc)));
  }
  return Invalid("'", text, "' is not a local time such as 2026-01-02T03:04:05");
}

struct ComposeOptions {
  compose::Request request = {.now = absl::Now()};
  std::optional<std::string> config_name;
  std::optional<std::string> config_dir;
  std::string format;
  bool json = false;
  bool multirun = false;
};

// clang-format off
FlagTable ComposeFlags(ComposeOptions* options) {
  constexpr FlagType<absl::Time> kLocalTime = {Form::kWord, as::ParsedBy<ParseLocalTime>};
  return {
      {"config-name", as::kText, "NAME", "the primary config", &options->config_name, {.aliases = {"-cn"}}},
      {"config-dir", as::kText, "DIR", "default: diffusion_policy/config, configs, config or conf",
       &options->config_dir, {.aliases = {"-cd"}}},
      {"format", as::kText, "FORMAT", "{default} (the default) or json", &options->format, {.fallback = "yaml"}},
      {"json", as::kSwitch, "", "the same as --format json", &options->json},
      {"now", kLocalTime, "TIME", "the local time for ${now:...}, as in 2026-01-02T03:04:05", &options->request.now},
      {"job-name", as::kText, "NAME", "for ${hydra:job.name}; default: " + compose::JobFacts().name, &options->request.job.name},
      {"multirun", as::kSwitch, "", "print a list, with a config for each combination of a sweep",
       &options->multirun, {.aliases = {"-m"}}},
      {"lenient", as::kSwitch, "", "leave as written what only the trainer's Python can resolve", &options->request.lenient},
  };
}
// clang-format on

absl::StatusOr<compose::Value> ComposeOne(const compose::Request& request) {
  absl::StatusOr<compose::Composition> composed = compose::Compose(request);
  if (compose::NeedsPython(composed.status())) {
    return Invalid(composed.status().message(),
                   "\nIf only the trainer can compose this config, run it as a command:\n"
                   "  seedbed run -- python train.py seed={seed} hydra.run.dir={dir}");
  }
  if (absl::IsUnimplemented(composed.status())) {
    return Invalid(composed.status().message(),
                   "\n--lenient leaves such values as written, as `seedbed run` does.");
  }
  RETURN_IF_ERROR(composed.status());
  for (const compose::Unresolved& value : composed->unresolved) {
    PrintWarning(value.origin.ToString(), ": '", value.key, "' is left as written: ", value.reason);
  }
  return std::move(composed->config);
}

// A list with the config of each combination of the sweep.
absl::StatusOr<compose::Value> ComposeEach(compose::Request request) {
  constexpr size_t kMostPrinted = 1000;
  ASSIGN_OR_RETURN(const std::vector<compose::SweepPoint> points,
                   compose::ExpandSweeps(request, kMostPrinted));
  compose::Value configs = compose::Value::List();
  for (const compose::SweepPoint& point : points) {
    request.overrides = point.overrides;
    ASSIGN_OR_RETURN(configs.items().emplace_back(), ComposeOne(request));
  }
  return configs;
}

absl::StatusOr<int> PrintComposedConfig(const ComposeOptions& options, const Args& args) {
  const std::string& format = options.format;
  if (format != "yaml" && format != "json")
    return Invalid("--format is yaml or json, not '", format, "'");
  if (!options.config_name) return Invalid("name the config to compose with --config-name");
  compose::Request request = options.request;
  request.config_dir = options.config_dir ? *options.config_dir : compose::DefaultConfigDir();
  request.config_name = *options.config_name;
  request.overrides = args.operands();

  ASSIGN_OR_RETURN(const compose::Value result,
                   options.multirun ? ComposeEach(request) : ComposeOne(request));
  const bool json = format == "json" || options.json;
  PrintResult(json ? compose::ToJson(result) + "\n" : compose::ToYaml(result));
  return 0;
}

}  // namespace

Subcommand ComposeCommand() {
  return {
      .name = "compose",
      .summary = "print a Hydra project's config, composed and resolved",
      .usage = {"--config-name NAME [flags] [--] [OVERRIDE...]"},
      .description =
          "Prints the config that a Hydra 1.3 application would get, without starting Python.\n\n"
          "Examples:\n"
          "  seedbed compose --config-name train experiment=baseline optimizer.lr=1e-4\n"
          "  seedbed compose --config-dir conf --config-name train --format json\n",
      .handler = Handle(ComposeFlags, PrintComposedConfig),
  };
}

}  // namespace seedbed
