#include "tests/coordinator/plan/plan_test.h"

#include <algorithm>
#include <filesystem>

namespace seedbed {
namespace {

Words RunOnSmallMachine() { return {"run", "--local-cpus=4", "--local-gpus=0"}; }

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Json PlanTest::DryRun(const Words& args, std::string* notes) {
  const Words before = Tree();
  const ProcessResult result = Seedbed(RunOnSmallMachine() + Words{"--dry-run", "--json"} + args);
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_EQ(Tree(), before);
  if (notes != nullptr) *notes = result.err;
  return ParseJson(result.out);
}

Json PlanTest::RunWell(const Words& args) {
  const ProcessResult result = Seedbed(RunOnSmallMachine() + Words{"--json"} + args);
  EXPECT_EQ(result.exit_code, 0) << result.err;
  return ParseJson(result.out);
}

std::string PlanTest::Refusal(const Words& args) {
  const Words before = Tree();
  const ProcessResult result = Seedbed(RunOnSmallMachine() + args);
  EXPECT_EQ(result.exit_code, 2) << result;
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(Tree(), before);
  return result.err;
}

Words PlanTest::Tree(const std::string& folder) const {
  Words paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(Path(folder))) {
    paths.push_back(entry.path().lexically_relative(Path(folder)));
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

void PlanTest::CommitAll() {
  SetEnv("GIT_CONFIG_GLOBAL", "/dev/null");
  const ProcessResult result =
      Run({"sh", "-c",
           "git init -q -b trunk && git add -A && "
           "git -c user.name=test -c user.email=test@example.invalid commit -qm start"});
  ASSERT_EQ(result.exit_code, 0) << result;
}

void PlanTest::WriteDiffusionPolicyProject() {
  Write("train.py", "printf '%s\\n' \"$@\" > \"$SEEDBED_DIR/args\"\n");
  Write("diffusion_policy/config/task/pusht.yaml",
        "name: pusht\nenv_runner: {test_start_seed: 100000}\n");
  Write("diffusion_policy/config/task/lift.yaml", "name: lift\nenv_runner: {}\n");
  Write("diffusion_policy/config/train_diffusion_unet_lowdim_workspace.yaml", R"(
defaults: [_self_, task: pusht]
name: unet
horizon: 16
note: none
training: {seed: 42, num_epochs: 10}
logging: {mode: disabled, name: unset, id: null, group: null}
multi_run:
  run_dir: data/outputs/${name}_${task.name}
  wandb_name_base: base_${name}
)");
}

Words OfTasks(const Json& record, const std::string& field, const std::string& kind) {
  Words values;
  for (const Json& task : record["tasks"].as_array()) {
    const Json& value = task[field];
    if (task["kind"] == Json(kind)) {
      values.push_back(value.is_string() ? value.as_string() : value.Dump());
    }
  }
  return values;
}

Words CommandOf(const Json& task) {
  Words words;
  for (const Json& word : task["command"].as_array()) words.push_back(word.as_string());
  return words;
}

}  // namespace seedbed
