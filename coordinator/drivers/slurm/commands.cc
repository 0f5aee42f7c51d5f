#include "coordinator/drivers/slurm/commands.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/rundir/layout.h"

namespace seedbed::slurm {
namespace {

constexpr int64_t kCommandTimeoutMs = 60'000;
constexpr size_t kLongestQuote = 600;

bool MentionsAny(absl::string_view text, std::initializer_list<const char*> phrases) {
  const std::string lower = absl::AsciiStrToLower(text);
  return std::ranges::any_of(phrases, [&](const char* it) { return absl::StrContains(lower, it); });
}

bool IsJobId(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// The last lines of `output` as one line, each without `prefix`.
std::string QuoteEnd(absl::string_view output, size_t count, absl::string_view prefix = "") {
  std::vector<absl::string_view> lines = absl::StrSplit(output, '\n', absl::SkipWhitespace());
  lines.erase(lines.begin(), lines.end() - static_cast<int>(std::min(count, lines.size())));
  for (absl::string_view& line : lines) {
    line = absl::StripPrefix(absl::StripPrefix(line, prefix), "error: ");
  }
  return Printable(absl::StrJoin(lines, "; ").substr(0, kLongestQuote));
}

// The environment without the variables that would filter squeue and scancel, stall sbatch, or
// describe the submitter's own machine or job to a worker.
Environment ForSlurm(Environment environment, const SbatchArgs& args) {
  const bool in_job = GetEnv(environment, "SLURM_JOB_ID").has_value();
  std::erase_if(environment, [&](const std::string& entry) {
    const auto starts = [&](std::initializer_list<const char*> prefixes) {
      return std::ranges::any_of(prefixes, [&](auto it) { return absl::StartsWith(entry, it); });
    };
    return starts({"SQUEUE_", "SCANCEL_",
                   "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "CUDA_VISIBLE_DEVICES="}) ||
           (in_job && starts({"SLURM_"}) && !starts({"SLURM_CONF", "SLURM_CLUSTERS="}));
  });
  if (!args.clusters.empty()) SetEnv(&environment, "SLURM_CLUSTERS", args.clusters);
  return environment;
}

std::string JobScript(const pb::RunSpec& spec, const JobShape& shape, const std::string& program,
                      const std::string& access_path) {
  const std::string node_cpus = FormatMillis(shape.node.cpu_millis());
  std::vector<std::string> words;
  if (shape.args.nodes > 1) {
    // With --wait=0, one worker that leaves does not take the others with it.
    words = {"srun", "--wait=0", absl::StrCat("--ntasks=", shape.args.nodes),
             "--ntasks-per-node=1"};
    if (!shape.args.cpus_per_gpu) words.push_back("--cpus-per-task=" + node_cpus);
  }
  words.insert(words.end(), {program, "worker", "--access", access_path, "--idle-timeout",
                             FormatMillis(spec.slurm().idle_timeout_ms()), "--label",
                             absl::StrCat(kRunLabel, "=", spec.id())});
  for (const auto& label : spec.placement().required_labels()) {
    words.push_back(absl::StrCat("--label=", label.first, "=", label.second));
  }
  // The worker offers all that Slurm granted, also where a node has fewer CPUs than it declares.
  const std::string cpus = shape.args.nodes > 1 ? node_cpus : "\"$SLURM_CPUS_ON_NODE\"";
  return absl::StrCat("#!/bin/sh\nexec ", ShellJoin(words), " --cpus ", cpus, "\n");
}

}  // namespace

absl::StatusOr<Commands> Commands::For(const pb::RunSpec& spec, Environment environment,
                                       const std::string& program) {
  Commands commands;
  ASSIGN_OR_RETURN(commands.shape_, JobShape::Of(spec));
  commands.dir_ = SlurmDir(spec.dir());
  commands.working_dir_ = spec.has_snapshot() ? spec.snapshot().source() : spec.working_dir();
  commands.environment_ = ForSlurm(std::move(environment), commands.shape_.args);
  commands.script_ = JobScript(spec, commands.shape_, program, commands.AccessPath());
  return commands;
}

std::string Commands::AccessPath() const { return JoinPath(dir_, "access.json"); }

absl::StatusOr<std::string> Commands::Run(std::vector<std::string> args,
                                          absl::string_view input) const {
  const std::string program = args[0];
  const ProcessSpec process = {std::move(args), environment_,
                               IsDirectory(working_dir_) ? working_dir_ : "/"};
  absl::StatusOr<ProcessResult> result = RunProcess(process, kCommandTimeoutMs, input);
  if (absl::IsNotFound(result.status())) {
    return absl::NotFoundError(absl::StrCat(Printable(HostName()), " has no ", program,
                                            " on PATH; --slurm needs a machine that submits jobs"));
  }
  if (!result.ok()) return absl::UnavailableError(Printable(result.status().message()));
  if (result->exit_code == 0) return std::move(result->out);
  std::string said = QuoteEnd(result->err, 4, program + ": ");
  if (said.empty()) said = absl::StrCat("exit status ", result->exit_code);
  if (MentionsAny(said, {"unable to contact", "timed out", "temporarily", "try again", "maxsubmit",
                         "grpsubmit", "zero bytes", "standby", "connection", "disabled"})) {
    return absl::UnavailableError(absl::StrCat(program, " failed: ", said));
  }
  return Invalid(program, program == "sbatch" ? " refused the job: " : " failed: ", said);
}

absl::StatusOr<std::string> Commands::Sbatch(const char* mode) const {
  // The user's options come last, and so win. A lost job is replaced, and needs no requeueing.
  std::vector<std::string> args = {
      "sbatch",
      mode,
      "--job-name=" + shape_.name,
      "--no-requeue",
      absl::StrCat("--nodes=", shape_.args.nodes),
      absl::StrCat("--output=", absl::StrReplaceAll(dir_, {{"%", "%%"}}), "/%j.log")};
  args.insert(args.end(), shape_.added.begin(), shape_.added.end());
  args.insert(args.end(), shape_.args.words.begin(), shape_.args.words.end());
  return Run(std::move(args), script_);
}

absl::StatusOr<std::string> Commands::Submit() const {
  ASSIGN_OR_RETURN(const std::string out, Sbatch("--parsable"));
  // "ID" or "ID;CLUSTER", among whatever a site's wrapper prints.
  for (const absl::string_view line : absl::StrSplit(out, '\n')) {
    const absl::string_view id = absl::StripAsciiWhitespace(line.substr(0, line.find(';')));
    if (IsJobId(id)) return std::string(id);
  }
  return absl::UnavailableError("sbatch gave no job id, but: " + QuoteEnd(out, 2));
}

absl::Status Commands::Rehearse() const {
  // sbatch --test-only also fails for jobs that would only have to wait, as when nodes are down.
  absl::Status status = Sbatch("--test-only").status();
  const bool wrong = absl::IsInvalidArgument(status) &&
                     MentionsAny(status.message(), {"invalid", "unrecognized", "requires an arg",
                                                    "ambiguous", "mutually exclusive"});
  return wrong || absl::IsNotFound(status) ? status : absl::OkStatus();
}

absl::StatusOr<std::vector<Job>> Commands::List() const {
  ASSIGN_OR_RETURN(const std::string out, Run({"squeue", "--noheader", "--all", "--states=all",
                                               "--sort=i", absl::StrCat("--user=", getuid()),
                                               "--name=" + shape_.name, "--format=%i|%T|%r"}));
  std::vector<Job> jobs;
  for (const absl::string_view line : absl::StrSplit(out, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('|', 2));
    if (fields.size() != 3 || !IsJobId(fields[0])) continue;
    jobs.push_back(
        {fields[0], Printable(fields[1]), Printable(fields[2].substr(0, kLongestQuote))});
  }
  return jobs;
}

void Commands::Cancel(std::vector<std::string> jobs, bool only_pending) const {
  if (only_pending) jobs.insert(jobs.begin(), "--state=PENDING");
  jobs.insert(jobs.begin(), "scancel");
  Run(std::move(jobs)).IgnoreError();
}

std::string Commands::DescribeFailure(const Job& job) const {
  std::string what =
      absl::StrCat("Slurm job ", job.id, " ended (", job.state, ") before it ran a seed");
  const std::string log_path = JoinPath(dir_, job.id + ".log");
  const absl::StatusOr<std::string> log = ReadFile(log_path, 16 << 20);
  if (log.ok()) {
    return absl::StrCat(what, "; ", Printable(log_path), " ends: ", QuoteEnd(*log, 3));
  }
  if (job.state != "FAILED") return what;
  return what + ", and left no log; is the run directory on a file system that the nodes share?";
}

}  // namespace seedbed::slurm
