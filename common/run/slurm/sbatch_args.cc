#include "common/run/slurm/sbatch_args.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace seedbed::slurm {
namespace {

constexpr int64_t kLargestCount = 100'000;

using Options = std::map<std::string, std::string>;

std::string LongName(const std::string& option) {
  const Options names = {
      {"-a", "--array"},   {"-c", "--cpus-per-task"}, {"-G", "--gpus"},
      {"-h", "--help"},    {"-J", "--job-name"},      {"-M", "--clusters"},
      {"-n", "--ntasks"},  {"-N", "--nodes"},         {"-Q", "--quiet"},
      {"-V", "--version"}, {"-W", "--wait"},          {"--cluster", "--clusters"}};
  const auto it = names.find(option);
  return it == names.end() ? option : it->second;
}

// Options that take no value, or only one that is attached.
bool IsSwitch(const std::string& option) {
  const std::set<std::string> switches = {"--contiguous",
                                          "--exclusive",
                                          "--get-user-env",
                                          "--hold",
                                          "--ignore-pbs",
                                          "--nice",
                                          "--no-kill",
                                          "--no-requeue",
                                          "--overcommit",
                                          "--oversubscribe",
                                          "--parsable",
                                          "--propagate",
                                          "--reboot",
                                          "--requeue",
                                          "--spread-job",
                                          "--use-min-nodes",
                                          "--verbose",
                                          "-H",
                                          "-k",
                                          "-O",
                                          "-s",
                                          "-v"};
  return switches.contains(option);
}

absl::Status CheckAllowed(const std::string& option) {
  if (option == "--array") return Invalid("drop --array; --max-workers says how many jobs");
  if (option == "--wrap") return Invalid("drop --wrap; the command goes after seedbed's own --");
  for (const char* name : {"--wait", "--test-only", "--quiet", "--help", "--usage", "--version"}) {
    if (option == name) return Invalid("drop ", name, ", with which a job cannot be followed");
  }
  return absl::OkStatus();
}

// The last value of each option, by its long name.
absl::StatusOr<Options> ReadOptions(const pb::SlurmRequest& request,
                                    std::vector<std::string>* kept) {
  Options options;
  const auto& words = request.sbatch_args();
  for (auto word = words.begin(); word != words.end();) {
    const auto first = word++;
    if (first->size() < 2 || first->front() != '-' || *first == "--") {
      return Invalid(
          "'", Printable(*first),
          "' is not an option of sbatch; give only options, as in '-p gpu --gres=gpu:1'");
    }
    const bool is_long = absl::StartsWith(*first, "--");
    const size_t name_end = is_long ? std::min(first->find('='), first->size()) : 2;
    const std::string name = LongName(first->substr(0, name_end));
    RETURN_IF_ERROR(CheckAllowed(name));
    std::string& value = options[name];
    if (name_end < first->size()) {
      value = first->substr(name_end + (is_long ? 1 : 0));
    } else if (!IsSwitch(name) && word != words.end() && !absl::StartsWith(*word, "-")) {
      value = *word++;
    }
    if (name != "--job-name") kept->insert(kept->end(), first, word);
  }
  return options;
}

// "4", or the 4 of "a100:4" and of "4-8".
absl::StatusOr<int64_t> ParseSlurmCount(absl::string_view text) {
  absl::string_view number = text.substr(text.rfind(':') + 1);
  number = number.substr(0, number.find('-'));
  int64_t count = 0;
  if (absl::SimpleAtoi(number, &count) && count <= kLargestCount) return count;
  return Invalid("'", Printable(text), "' is not a count of at most ", kLargestCount);
}

// "2" or "a100:2,v100:1".
absl::StatusOr<int64_t> ParseGpuCounts(absl::string_view text) {
  int64_t sum = 0;
  for (const absl::string_view entry : absl::StrSplit(text, ',')) {
    ASSIGN_OR_RETURN(const int64_t count, ParseSlurmCount(entry));
    sum += count;
  }
  return sum;
}

// A bare number is in MiB.
absl::StatusOr<int64_t> ParseSlurmBytes(absl::string_view text) {
  const bool bare = !text.empty() && absl::ascii_isdigit(text.back());
  ASSIGN_OR_RETURN(const int64_t bytes, ParseBytes(absl::StrCat(text, bare ? "M" : "")));
  return bytes == 0 ? kAllMemory : bytes;
}

// The entries for `resource` in a list of them, as --gpus-per-task would take them: "a100:2,1" for
// the "gpu" of "gres/gpu:a100=2,tmp:10G,gpu".
std::string AmountsOf(absl::string_view resource, absl::string_view list) {
  std::vector<std::string> amounts;
  for (absl::string_view entry : absl::StrSplit(list, ',')) {
    entry = absl::StripPrefix(absl::StripPrefix(entry, "gres/"), "gres:");
    std::vector<std::string> parts = absl::StrSplit(entry, absl::ByAnyChar(":="));
    if (parts[0] != resource) continue;
    if (!std::ranges::all_of(parts.back(), absl::ascii_isdigit)) parts.emplace_back("1");
    amounts.push_back(absl::StrJoin(parts.begin() + 1, parts.end(), ":"));
  }
  return absl::StrJoin(amounts, ",");
}

// Spells what --gres and --tres-per-task say of GPUs and CPUs as the options that say only that.
void SpellOutResources(Options* options) {
  const auto offer = [&](const char* name, const std::string& amounts) {
    if (!amounts.empty()) options->try_emplace(name, amounts);
  };
  const auto value = [&](const char* name) {
    return options->contains(name) ? options->at(name) : "";
  };
  const std::string gres = value("--gres");
  const std::string per_task = value("--tres-per-task");
  offer("--gpus-per-node", AmountsOf("gpu", gres));
  offer("--gpus-per-task", AmountsOf("gpu", per_task));
  offer("--cpus-per-task", AmountsOf("cpu", per_task));
  for (const char* share : {"shard", "mps"}) {
    if (!AmountsOf(share, absl::StrCat(gres, ",", per_task)).empty()) offer("--gpus-per-node", "1");
  }
}

// "a100:4" for "a100:1" and 4. A step must name the same types of GPU as its job.
std::string TimesGpus(absl::string_view amounts, int64_t factor) {
  std::vector<std::string> entries = absl::StrSplit(amounts, ',');
  for (std::string& entry : entries) {
    entry = absl::StrCat(entry.substr(0, entry.rfind(':') + 1),
                         ParseSlurmCount(entry).value_or(0) * factor);
  }
  return absl::StrJoin(entries, ",");
}

absl::StatusOr<std::optional<int64_t>> ReadAmount(
    const Options& options, const std::string& name,
    absl::StatusOr<int64_t> (*parse)(absl::string_view)) {
  if (!options.contains(name)) return std::nullopt;
  const absl::StatusOr<int64_t> amount = parse(options.at(name));
  if (!amount.ok()) return Annotate(amount.status(), name);
  return *amount;
}

int64_t TimesMemory(int64_t bytes, int64_t count) {
  return count > 0 && bytes > kAllMemory / count ? kAllMemory : bytes * count;
}

}  // namespace

absl::StatusOr<SbatchArgs> SbatchArgs::Parse(const pb::SlurmRequest& request, int least_nodes) {
  SbatchArgs args;
  ASSIGN_OR_RETURN(Options options, ReadOptions(request, &args.words));
  SpellOutResources(&options);
  const auto count = [&](const char* name) { return ReadAmount(options, name, ParseSlurmCount); };
  const auto cards = [&](const char* name) { return ReadAmount(options, name, ParseGpuCounts); };
  const auto bytes = [&](const char* name) { return ReadAmount(options, name, ParseSlurmBytes); };
  ASSIGN_OR_RETURN(const auto nodes, count("--nodes"));
  ASSIGN_OR_RETURN(const auto job_tasks, count("--ntasks"));
  ASSIGN_OR_RETURN(const auto node_tasks, count("--ntasks-per-node"));
  ASSIGN_OR_RETURN(const auto task_cpus, count("--cpus-per-task"));
  ASSIGN_OR_RETURN(const auto job_gpus, cards("--gpus"));
  ASSIGN_OR_RETURN(const auto task_gpus, cards("--gpus-per-task"));
  ASSIGN_OR_RETURN(const auto sockets, count("--sockets-per-node"));
  ASSIGN_OR_RETURN(const auto socket_gpus, cards("--gpus-per-socket"));
  ASSIGN_OR_RETURN(args.gpus, cards("--gpus-per-node"));
  ASSIGN_OR_RETURN(args.cpus_per_gpu, count("--cpus-per-gpu"));
  ASSIGN_OR_RETURN(args.memory_bytes, bytes("--mem"));
  ASSIGN_OR_RETURN(args.memory_bytes_per_cpu, bytes("--mem-per-cpu"));
  ASSIGN_OR_RETURN(args.memory_bytes_per_gpu, bytes("--mem-per-gpu"));

  args.nodes = std::max<int64_t>(nodes.value_or(least_nodes), 1);
  if (args.nodes < least_nodes) {
    return Invalid("each seed spans ", least_nodes, " nodes, but a job would have ", args.nodes);
  }
  const int64_t tasks =
      node_tasks.value_or(std::max<int64_t>(job_tasks.value_or(1) / args.nodes, 1));
  if (task_cpus || (tasks > 1 && !args.cpus_per_gpu)) args.cpus = task_cpus.value_or(1) * tasks;
  args.has_gres = options.contains("--gres");
  if (!args.gpus && job_gpus) args.gpus = *job_gpus / args.nodes;
  if (!args.gpus && task_gpus) args.gpus = std::min(*task_gpus * tasks, kLargestCount);
  if (!args.gpus && socket_gpus) {
    args.gpus = std::min(*socket_gpus * sockets.value_or(1), kLargestCount);
  }
  if (const int64_t each = task_gpus.value_or(socket_gpus.value_or(0)); each > 0) {
    args.step_gpus_per_node =
        TimesGpus(options[task_gpus ? "--gpus-per-task" : "--gpus-per-socket"],
                  std::max<int64_t>(*args.gpus / each, 1));
  }
  if (request.node_gpus() > 0) {
    if (args.gpus > 0) return Invalid("these options ask for GPUs, so drop --node-gpus");
    args.gpus = std::min<int64_t>(request.node_gpus(), kLargestCount);
  }
  args.clusters = options["--clusters"];
  if (!options["--job-name"].empty()) args.job_name = options["--job-name"];
  // squeue and scancel would read the name as a list.
  std::ranges::replace(args.job_name, ',', '_');
  return args;
}

std::optional<int64_t> SbatchArgs::Cpus(int64_t with_gpus) const {
  if (cpus || !cpus_per_gpu) return cpus;
  return std::max<int64_t>(*cpus_per_gpu * with_gpus, 1);
}

std::optional<int64_t> SbatchArgs::MemoryBytes(int64_t with_gpus, int64_t with_cpus) const {
  if (memory_bytes_per_cpu) return TimesMemory(*memory_bytes_per_cpu, with_cpus);
  if (memory_bytes_per_gpu) return TimesMemory(*memory_bytes_per_gpu, with_gpus);
  return memory_bytes;
}

}  // namespace seedbed::slurm
