#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "coordinator/plan/layered_config.h"
#include "coordinator/plan/trainer.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

// "train" for `torchrun --standalone src/train.py`; else the module, or the program.
std::string NameAfterScript(const std::vector<std::string>& command) {
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (word == "-c") break;
    if (word == "-m" && i > 0 && i + 1 < command.size() &&
        absl::StrContains(command[i - 1], "python")) {
      return command[i + 1];
    }
    if (absl::EndsWith(word, ".py") || absl::EndsWith(word, ".sh")) {
      return BaseName(word.substr(0, word.size() - 3));
    }
  }
  return BaseName(command[0]);
}

class CommandTrainer : public Trainer {
 public:
  CommandTrainer(const Request& request, compose::Value base_config)
      : request_(request), base_config_(std::move(base_config)) {}

  absl::StatusOr<Proposal> Propose(const VariantRequest& /*variant*/) override {
    return Proposal{.name = NameAfterScript(request_.command)};
  }

  absl::StatusOr<Recipe> Prepare(const VariantRequest& variant,
                                 const TaskPlace& /*first_seed*/) override {
    if (!variant.overrides.empty()) {
      return Invalid("'overrides' are Hydra's, and need --config-name; a command takes 'args'");
    }
    Recipe recipe = {.args = request_.command};
    recipe.args.insert(recipe.args.end(), variant.args.begin(), variant.args.end());
    for (std::string& arg : recipe.args) arg = FillVaried(arg, variant.values);
    if (!request_.base_configs.empty() || !variant.settings.empty() || layered_) {
      ASSIGN_OR_RETURN(recipe.config_template, RenderLayeredConfig(base_config_, variant));
      recipe.config_yaml = recipe.config_template;
    }
    return recipe;
  }

 private:
  const Request& request_;
  const compose::Value base_config_;
  // A baseline that sets nothing still needs a `{config}` if its siblings have one.
  const bool layered_ = std::ranges::any_of(
      request_.variants, [](const VariantRequest& variant) { return !variant.settings.empty(); });
};

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> MakeCommandTrainer(const Request& request) {
  if (request.command.empty() || request.command[0].empty()) {
    return Invalid("there is nothing to run; give a command after --, or --config-name for Hydra");
  }
  ASSIGN_OR_RETURN(compose::Value base_config, MergeConfigFiles(request.base_configs));
  return std::make_unique<CommandTrainer>(request, std::move(base_config));
}

}  // namespace seedbed::plan
