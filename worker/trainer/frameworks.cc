#include "worker/trainer/frameworks.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

using Words = std::vector<std::string>;

// A flag's place on a command line, as `--flag=value` or `--flag value`.
struct GivenFlag {
  Words::const_iterator begin;
  Words::const_iterator end;
  std::string value;
};

std::optional<GivenFlag> FindGivenFlag(const Words& args, const std::string& flag) {
  for (auto word = args.begin(); word != args.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    if (name != flag && name != absl::StrReplaceAll(flag, {{"_", "-"}})) continue;
    if (equals != std::string::npos) return GivenFlag{word, word + 1, word->substr(equals + 1)};
    if (word + 1 != args.end()) return GivenFlag{word, word + 2, word[1]};
  }
  return std::nullopt;
}

// The position just after the words that run `accelerate launch`, or 0.
size_t AfterAccelerateLaunch(const Words& args) {
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string word = BaseName(args[i]);
    if (word == "accelerate-launch" || word == "accelerate.commands.launch") return i + 1;
    if (word == "accelerate" && i + 1 < args.size() && args[i + 1] == "launch") return i + 2;
  }
  return 0;
}

// Whether `word` runs the command that follows its own arguments, as does the `run` of uv or conda.
bool IsWrapper(const std::string& word) {
  constexpr const char* kWrappers[] = {"env", "nice", "run", "srun", "time", "timeout"};
  return std::ranges::count(kWrappers, BaseName(word)) > 0;
}

// The position just after the word that runs `deepspeed`, or 0. It is also the name of a strategy,
// and of many an environment.
size_t AfterDeepspeed(const Words& args) {
  bool wrapped = false;
  for (size_t i = 0; i < args.size() && !absl::EndsWith(args[i], ".py"); ++i) {
    if (i > 0 && absl::StartsWith(args[i - 1], "-") && !absl::StrContains(args[i - 1], '='))
      continue;
    if (BaseName(args[i]) == "deepspeed" && (i == 0 || wrapped)) return i + 1;
    wrapped = IsWrapper(args[i]) || (wrapped && !absl::EndsWith(args[i], ".sh"));
  }
  return 0;
}

bool IsLerobotTrain(const std::string& word) {
  const std::string name = BaseName(word);
  return name == "lerobot-train" || name == "lerobot_train.py" ||
         name == "lerobot.scripts.lerobot_train" || name == "lerobot.scripts.train";
}

}  // namespace

std::string MasterAddress(const pb::Launch& launch) {
  return launch.master_addr().empty() ? "127.0.0.1" : launch.master_addr();
}

void SetTorchVariables(const pb::Launch& launch, int port, Environment* environment) {
  const auto set = [&](absl::string_view name, const absl::AlphaNum& value) {
    SetEnv(environment, name, value.Piece());
  };
  set("MASTER_ADDR", MasterAddress(launch));
  set("MASTER_PORT", port);
  set("PET_MASTER_PORT", port);
  if (launch.gpus_size() > 1) set("PET_NPROC_PER_NODE", launch.gpus_size());
  if (launch.nodes() <= 1) return;
  const int rank = launch.key().node_rank();
  set("PET_MASTER_ADDR", MasterAddress(launch));
  set("PET_NNODES", launch.nodes());
  set("PET_NODE_RANK", rank);
  set("NODE_RANK", rank);
  if (launch.gpus_size() > 1) return;
  set("WORLD_SIZE", launch.nodes());
  set("RANK", rank);
  set("LOCAL_RANK", 0);
  // Unless told this, accelerate and the Trainer train one lone copy on each node.
  if (launch.gpus().empty()) set("ACCELERATE_USE_CPU", "true");
}

void LimitGpuAppetite(Environment* environment) {
  for (const auto& [name, value] : {std::pair("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
                                    std::pair("TF_FORCE_GPU_ALLOW_GROWTH", "true")}) {
    if (!GetEnv(*environment, name)) SetEnv(environment, name, value);
  }
}

void AddAccelerateFlags(const pb::Launch& launch, int port, Words* args) {
  const size_t position = AfterAccelerateLaunch(*args);
  if (position == 0) return;
  const auto given = [&](const char* flag) { return FindGivenFlag(*args, flag).has_value(); };
  const auto add = [&](std::string word) {
    args->insert(args->begin() + static_cast<ptrdiff_t>(position), std::move(word));
  };
  const auto offer = [&](const char* flag, const absl::AlphaNum& value) {
    if (!given(flag)) add(absl::StrCat(flag, "=", value));
  };
  offer("--main_process_port", port);

  // What `accelerate config` saved describes the whole machine, and would take other seeds' cards.
  const bool has_gpus = !launch.gpus().empty();
  const int processes = std::max(launch.nodes(), 1) * std::max(launch.gpus_size(), 1);
  if (has_gpus) offer("--gpu_ids", "all");
  if (processes > 1 || (has_gpus && !given("--multi_gpu"))) offer("--num_processes", processes);
  if (launch.nodes() <= 1) return;

  offer("--main_process_ip", MasterAddress(launch));
  offer("--machine_rank", launch.key().node_rank());
  offer("--num_machines", launch.nodes());
  // Without one of these it resets ACCELERATE_USE_CPU; with two it fails.
  constexpr const char* kModes[] = {"--cpu", "--multi_gpu", "--tpu", "--use_deepspeed",
                                    "--use_fsdp"};
  if (!has_gpus && std::ranges::none_of(kModes, given)) add("--cpu");
}

absl::Status PrepareDeepspeed(const pb::Launch& launch, int port, Words* args) {
  const size_t position = AfterDeepspeed(*args);
  if (position == 0) return absl::OkStatus();
  // The launcher's own flags are those before the script.
  const auto first = args->begin() + static_cast<ptrdiff_t>(position);
  const auto script = std::find_if(first, args->end(), [](const std::string& word) {
    return absl::EndsWith(word, ".py") || word == "--module" || word == "--no_python";
  });
  Words flags(first, script);
  if (!FindGivenFlag(flags, "--master_port")) {
    flags.insert(flags.begin(), absl::StrCat("--master_port=", port));
  }
  for (const char* flag : {"--num_gpus", "--include", "-i", "--exclude", "-e"}) {
    const std::optional<GivenFlag> given = FindGivenFlag(flags, flag);
    if (!given || launch.gpus().empty()) continue;
    if (given->value != absl::StrCat(launch.gpus_size())) {
      return Invalid("with ", flag, " ", given->value, ", deepspeed would leave the seed's cards; ",
                     "drop that, and give seedbed --num-gpus");
    }
    flags.erase(given->begin, given->end);
  }
  args->insert(args->erase(first, script), flags.begin(), flags.end());
  return absl::OkStatus();
}

absl::Status PrepareLerobot(const pb::Launch& launch, const std::string& task_dir,
                            const std::string& start_dir, Words* args) {
  if (std::none_of(args->begin(), args->end(), IsLerobotTrain)) return absl::OkStatus();
  const std::optional<GivenFlag> resume = FindGivenFlag(*args, "--resume");
  if (resume && absl::EqualsIgnoreCase(resume->value, "true")) {
    if (const std::optional<GivenFlag> policy = FindGivenFlag(*args, "--policy.path")) {
      args->erase(policy->begin, policy->end);
    }
    return absl::OkStatus();
  }
  const std::optional<GivenFlag> output = FindGivenFlag(*args, "--output_dir");
  if (!output || launch.key().node_rank() > 0) return absl::OkStatus();
  const std::string folder = AbsolutePath(JoinPath(start_dir, output->value));
  if (folder == task_dir) rmdir(folder.c_str());  // Works only while it is empty.
  if (!absl::StartsWith(folder, task_dir + "/") || !Exists(folder)) return absl::OkStatus();
  const std::string aside = absl::StrCat(folder, ".before-attempt-", launch.number());
  if (std::rename(folder.c_str(), aside.c_str()) != 0) return ErrnoError("move aside", folder);
  return absl::OkStatus();
}

}  // namespace seedbed
