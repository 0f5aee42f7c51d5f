#include "coordinator/compose/repository.h"

namespace seedbed::compose {
namespace {

using enum HydraConfig::Source;

constexpr absl::string_view kHydraNodeYaml = R"(
defaults:
- output: default
- launcher: basic
- sweeper: basic
- help: default
- hydra_help: default
- hydra_logging: default
- job_logging: default
- callbacks: null
- env: default
env: {}
mode: null
searchpath: []
run: {dir: "???"}
sweep: {dir: "???", subdir: "???"}
hydra_logging: ???
job_logging: ???
sweeper: ???
launcher: ???
callbacks: {}
help: {app_name: "???", header: "???", footer: "???", template: "???"}
hydra_help: {hydra_help: "???", template: "???"}
output_subdir: .hydra
overrides: {hydra: [], task: []}
job:
  name: ???
  chdir: null
  override_dirname: ???
  id: ???
  num: ???
  config_name: ???
  env_set: {}
  env_copy: []
  config:
    override_dirname: {kv_sep: "=", item_sep: ",", exclude_keys: []}
runtime:
  version: ???
  version_base: ???
  cwd: ???
  config_sources: ???
  output_dir: ???
  choices: {}
verbose: false
)";

constexpr absl::string_view kOutputYaml = R"(# @package hydra
run:
  dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}
sweep:
  dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}
  subdir: ${hydra.job.num}
)";

constexpr absl::string_view kJobLoggingYaml = R"(
version: 1
formatters: {simple: {format: "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s"}}
handlers:
  console: {class: logging.StreamHandler, formatter: simple, stream: "ext://sys.stdout"}
  file: {class: logging.FileHandler, formatter: simple,
         filename: "${hydra.runtime.output_dir}/${hydra.job.name}.log"}
root: {level: INFO, handlers: [console, file]}
disable_existing_loggers: false
)";

constexpr absl::string_view kStdoutLoggingYaml = R"(
version: 1
formatters: {simple: {format: "%(message)s"}}
handlers: {console: {class: logging.StreamHandler, formatter: simple, stream: "ext://sys.stdout"}}
root: {level: INFO, handlers: [console]}
disable_existing_loggers: false
)";

constexpr absl::string_view kHydraLoggingYaml = R"(
version: 1
formatters: {simple: {format: "[%(asctime)s][HYDRA] %(message)s"}}
handlers: {console: {class: logging.StreamHandler, formatter: simple, stream: "ext://sys.stdout"}}
root: {level: INFO, handlers: [console]}
loggers: {logging_example: {level: DEBUG}}
disable_existing_loggers: false
)";

constexpr absl::string_view kDebugLoggingYaml = R"(
version: 1
formatters: {simple: {format: "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s"}}
handlers:
  file: {class: logging.FileHandler, mode: w, formatter: simple,
         filename: "hydra-${hydra.job.name}.log", delay: true}
root: {level: ERROR, handlers: [file]}
loggers: {hydra: {level: DEBUG}}
disable_existing_loggers: false
)";

constexpr absl::string_view kDisabledLoggingYaml =
    "{version: 1, root: {level: ERROR}, disable_existing_loggers: true}";
constexpr absl::string_view kNoLoggingYaml =
    "{version: 1, root: null, disable_existing_loggers: false}";

constexpr HydraConfig kHydraConfigs[] = {
    {"hydra/config", kStore, kHydraNodeYaml},
    {"hydra/env/default", kPackage, ""},
    {"hydra/help/default", kPackage, "app_name: ${hydra.job.name}"},
    {"hydra/hydra_help/default", kPackage, ""},
    {"hydra/hydra_logging/colorlog", kPlugin, kHydraLoggingYaml},
    {"hydra/hydra_logging/default", kPackage, kHydraLoggingYaml},
    {"hydra/hydra_logging/disabled", kPackage, kDisabledLoggingYaml},
    {"hydra/hydra_logging/hydra_debug", kPackage, kDebugLoggingYaml},
    {"hydra/hydra_logging/none", kPackage, kNoLoggingYaml},
    {"hydra/job_logging/colorlog", kPlugin, kJobLoggingYaml},
    {"hydra/job_logging/default", kPackage, kJobLoggingYaml},
    {"hydra/job_logging/disabled", kPackage, kDisabledLoggingYaml},
    {"hydra/job_logging/none", kPackage, kNoLoggingYaml},
    {"hydra/job_logging/stdout", kPackage, kStdoutLoggingYaml},
    {"hydra/launcher/basic", kStore,
     "_target_: hydra._internal.core_plugins.basic_launcher.BasicLauncher"},
    {"hydra/launcher/joblib", kPlugin, ""},
    {"hydra/launcher/ray", kPlugin, ""},
    {"hydra/launcher/ray_aws", kPlugin, ""},
    {"hydra/launcher/rq", kPlugin, ""},
    {"hydra/launcher/submitit_local", kPlugin, ""},
    {"hydra/launcher/submitit_slurm", kPlugin, ""},
    {"hydra/output/default", kPackage, kOutputYaml},
    {"hydra/sweeper/ax", kPlugin, ""},
    {"hydra/sweeper/basic", kStore,
     "{_target_: hydra._internal.core_plugins.basic_sweeper.BasicSweeper, max_batch_size: null, "
     "params: null}"},
    {"hydra/sweeper/nevergrad", kPlugin, ""},
    {"hydra/sweeper/optuna", kPlugin, "defaults: [sampler: tpe]"},
    {"hydra/sweeper/sampler/cmaes", kPlugin, ""},
    {"hydra/sweeper/sampler/grid", kPlugin, ""},
    {"hydra/sweeper/sampler/motpe", kPlugin, ""},
    {"hydra/sweeper/sampler/nsgaii", kPlugin, ""},
    {"hydra/sweeper/sampler/random", kPlugin, ""},
    {"hydra/sweeper/sampler/tpe", kPlugin, ""},
};

}  // namespace

std::span<const HydraConfig> HydraConfigs() { return kHydraConfigs; }

}  // namespace seedbed::compose
