#include "cli/experiments/profile/profiles.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/client/submit_target.h"
#include "cli/experiments/hub/upload.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/spec.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/launch.h"
#include "cli/follow/wording.h"
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "coordinator/plan/git.h"
#include "coordinator/plan/paths.h"

namespace seedbed::profile {
namespace {

// CI systems pass an empty value for what they do not have.
Json TextOrNull(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return text.empty() ? Json() : Json(text);
}

absl::StatusOr<Occasion> ReadOccasion(const Options& options, const pb::Git& git) {
  Occasion occasion = {.git_commit = TextOrNull(options.git_commit),
                       .git_ref = TextOrNull(options.git_ref),
                       .mode = options.mode};
  if (occasion.mode != "summary" && occasion.mode != "trace") {
    return Invalid("--profile_mode must be summary or trace, not '", Printable(occasion.mode), "'");
  }
  if (occasion.git_commit.is_null()) occasion.git_commit = TextOrNull(git.commit());
  if (options.pr_number) occasion.pr_number = *options.pr_number;
  ASSIGN_OR_RETURN(occasion.repo, ReadResultsRepo(options, kDefaultRepo));
  return occasion;
}

// OUTPUT_DIR/POLICY/ID for each policy, with the first time from now at which none exists.
std::vector<std::string> ChooseProfileDirs(const std::string& output_dir,
                                           const std::vector<Policy>& policies) {
  for (absl::Time time = absl::Now();; time += absl::Seconds(1)) {
    const std::string stamp = absl::FormatTime("%Y%m%dT%H%M%SZ__", time, absl::UTCTimeZone());
    std::vector<std::string> dirs;
    dirs.reserve(policies.size());
    for (const Policy& policy : policies) {
      dirs.push_back(JoinPath(output_dir, policy.name, stamp + policy.name));
    }
    if (std::ranges::none_of(dirs, Exists)) return dirs;
  }
}

// Makes directories, and unless they are kept removes them again, so that a refused run leaves
// none.
class TentativeDirs {
 public:
  TentativeDirs() = default;
  TentativeDirs(const TentativeDirs&) = delete;
  TentativeDirs& operator=(const TentativeDirs&) = delete;
  ~TentativeDirs() {
    for (; !made_.empty(); made_.pop_back()) rmdir(made_.back().c_str());
  }

  // Fails if somebody else has made `dir`.
  absl::Status Make(const std::string& dir) {
    if (std::ranges::count(made_, dir) > 0) return absl::OkStatus();
    if (!Exists(DirName(dir))) Make(DirName(dir)).IgnoreError();
    if (mkdir(dir.c_str(), 0777) != 0) return ErrnoError("create", dir);
    made_.push_back(dir);
    return absl::OkStatus();
  }

  void Keep() { made_.clear(); }

 private:
  std::vector<std::string> made_;
};

void PrintProfileOutcome(const pb::Task& task, size_t total) {
  constexpr int kFailureLines = 5;
  PrintNote(absl::StrCat("[", task.id() + 1, "/", total, "] ", task.variant(), ": ",
                         follow::DescribeOutcome(*LatestAttempt(task)), "\n"));
  if (task.state() == pb::STATE_FAILED) PrintLastLines(task.stderr_path(), kFailureLines);
}

absl::StatusOr<plan::Request> ProfileRequest(const Options& options, const Args& args) {
  plan::Request request = TrialRequest("profile", options, args);
  ASSIGN_OR_RETURN(request.command, ReadTrainer("--trainer", options.trainer, options));
  // Git is asked here and not by the launch, since rows that name the commit are made before that.
  plan::GitProbe(AbsolutePath(".")).Record(&request.settings);
  request.record_git = false;
  return request;
}

}  // namespace

void Profiles::AddRowOf(const std::string& output_dir, const pb::Task& task) {
  const absl::StatusOr<Row> row = RowOfTask(output_dir, task);
  if (row.ok()) rows.push_back(*row);
  const absl::Status saved = row.ok() ? SaveRow(*row) : row.status();
  if (saved.ok()) return;
  PrintWarning(saved.message());
  exit_status = kExitFailed;
}

absl::StatusOr<std::string> ReadResultsRepo(const Options& options, const std::string& usual) {
  std::string repo = options.results_repo.value_or(BaseName(usual));
  if (!absl::StrContains(repo, '/')) repo = options.hub_org.value_or(DirName(usual)) + "/" + repo;
  RETURN_IF_ERROR(hub::CheckRepo(repo));
  return repo;
}

absl::StatusOr<Profiles> RunProfiles(const Options& given, const Args& args) {
  ASSIGN_OR_RETURN(const std::vector<Policy> policies,
                   LoadPolicies(plan::ExpandHome(given.spec_file), given.policies));
  if (given.output_dir.empty()) return Invalid("say where profiles go, with --output_dir");
  const std::string output_dir = AbsolutePath(plan::ExpandHome(given.output_dir));
  ASSIGN_OR_RETURN(plan::Request request, ProfileRequest(given, args));
  ASSIGN_OR_RETURN(const Occasion occasion, ReadOccasion(given, request.settings.git()));
  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, plan::MayUseGpus(request)));

  const std::vector<std::string> dirs = ChooseProfileDirs(output_dir, policies);
  for (size_t i = 0; i < policies.size(); ++i) {
    request.variants.push_back(
        {.name = policies[i].name, .args = policies[i].Arguments(dirs[i], occasion.mode)});
  }
  // The dot keeps this folder apart from the policies', whose names cannot start with one.
  request.run_dir = JoinPath(output_dir, ".runs", RandomId());
  TentativeDirs tentative;
  const auto prepare = [&](plan::Draft* draft) {
    if (request.dry_run) return absl::OkStatus();
    for (size_t i = 0; i < policies.size(); ++i) {
      RETURN_IF_ERROR(tentative.Make(dirs[i]));
      draft->configs[i] = RowConfig(occasion, policies[i], BaseName(dirs[i]));
    }
    return absl::OkStatus();
  };

  // Each row is saved as its policy ends, so that an interruption loses none.
  Profiles profiles;
  LaunchOptions options = WatchTrials([&](const pb::Task& task) {
    PrintProfileOutcome(task, policies.size());
    profiles.AddRowOf(output_dir, task);
  });
  options.json = request.dry_run && given.json;
  options.notices = {absl::StrCat("profiling into ", output_dir)};
  ASSIGN_OR_RETURN(const LaunchResult result, PlanAndLaunch(request, pool, options, prepare));
  // A resume needs the folders of the policies that never started.
  tentative.Keep();
  PrintHowToFinish("profile", result.run);
  profiles.exit_status = std::max(profiles.exit_status, result.exit_status);
  return profiles;
}

}  // namespace seedbed::profile
