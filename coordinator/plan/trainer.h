// The two kinds of trainer, a plain command and a Hydra project, as the planner sees them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rundir/layout.h"
#include "coordinator/plan/request.h"

namespace seedbed::plan {

// The name and the directory that a trainer proposes for its run.
struct Proposal {
  std::string name;
  // Empty if the trainer proposes none.
  std::string dir;
  // Whether another directory will do if that one is in use.
  bool dir_is_generated = true;
};

// How one variant's seeds are started.
struct Recipe {
  // Templates.
  std::vector<std::string> args;
  std::string config_template;
  // Empty for no config.yaml.
  std::string config_yaml;
  // The environment variables that it was composed from.
  std::vector<std::string> config_env;
  // Set for a Diffusion Policy config alone, whose monitor logs to Weights & Biases.
  bool diffusion_policy = false;
  std::string wandb_name;
  std::string wandb_mode;
  std::vector<std::string> warnings;
};

class Trainer {
 public:
  virtual ~Trainer() = default;

  // Multiplies out what the trainer's own syntax sweeps over.
  virtual absl::StatusOr<std::vector<VariantRequest>> Expand(std::vector<VariantRequest> variants) {
    return variants;
  }
  // `variant` is the run's first.
  virtual absl::StatusOr<Proposal> Propose(const VariantRequest& variant) = 0;
  // `first_seed` is the variant's train_0.
  virtual absl::StatusOr<Recipe> Prepare(const VariantRequest& variant,
                                         const TaskPlace& first_seed) = 0;
};

// Both keep a reference to `request`. `snapshot` says that the seeds will start in a copy of the
// working directory.
absl::StatusOr<std::unique_ptr<Trainer>> MakeCommandTrainer(const Request& request);
absl::StatusOr<std::unique_ptr<Trainer>> MakeHydraTrainer(const Request& request, bool snapshot);

// The template of the last argument of a Hydra seed, whose variant lies in `variant_dir`.
std::string HydraRunDirOverride(const std::string& variant_dir);

// One of a Hydra seed's --resume-args, with quotes round a path: Lightning's have an `=` in them.
std::string QuoteCheckpointOverride(const std::string& arg);

}  // namespace seedbed::plan
