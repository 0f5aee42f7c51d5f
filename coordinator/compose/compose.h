#pragma once

// Composes a Hydra project's config as Hydra 1.3 and OmegaConf 2.3 do.

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// What a running job would know, for `${hydra:...}`.
struct JobFacts {
  std::string name = "train";  // The script's name without `.py`.
  std::string cwd;             // Empty means this process's.
  std::string output_dir;      // Empty means the config's `hydra.run.dir`.
};

// Looks up a variable for `${oc.env:...}`.
using EnvLookup = std::function<std::optional<std::string>(const std::string& name)>;

struct Request {
  std::string config_dir;
  std::string config_name;
  std::vector<std::string> overrides;  // One command-line argument each.
  absl::Time now;                      // `${now:...}` shows it in local time.
  JobFacts job;
  EnvLookup environment;  // Null means this process's.
  // If given, it gains each variable that is looked up, set or not, unless it is a secret.
  std::set<std::string>* variables_read = nullptr;

  // A value that only the trainer's Python can know (its own resolvers,
  // variables that it sets, `eval` beyond the supported subset) is an error,
  // unless this is set: then it stays as written, as does all that refers to
  // it.
  bool lenient = false;
  // With `lenient`, so does an `${oc.env:...}` whose variable or key names a secret.
  bool withhold_secrets = false;
  // And these variables, whatever they are called.
  std::vector<std::string> withheld_variables;
};

// A value that a lenient composition left as written.
struct Unresolved {
  std::string key;     // Such as "paths.root_dir" or "tags.0".
  std::string reason;  // Such as "environment variable 'ROOT' is not set".
  Origin origin;
  bool secret = false;  // Whether it was withheld.
};

// What the `hydra` node says about running many jobs.
struct ConfiguredSweep {
  bool multirun = false;  // `hydra.mode` is MULTIRUN.
  std::string plugin;     // The sweeper, unless it is Hydra's basic one.
  // `hydra.sweeper.params`, as KEY=VALUE.
  std::vector<std::string> overrides;
};

struct Composition {
  Value config;                        // A map: resolved, and without the `hydra` node.
  std::vector<Unresolved> unresolved;  // In the config's order.
  absl::StatusOr<ConfiguredSweep> sweep;
};

// Errors name the file, line and key, and the nearest valid spelling. Sweep
// overrides are errors here: see sweep.h.
absl::StatusOr<Composition> Compose(const Request& request);

// The first of `diffusion_policy/config`, `configs`, `config` and `conf` that exists, else the
// last.
std::string DefaultConfigDir();

// Whether Compose failed for want of a config that may exist only inside the
// trainer's Python: a ConfigStore schema, or one in a `pkg://` search path.
bool NeedsPython(const absl::Status& status);

}  // namespace seedbed::compose
