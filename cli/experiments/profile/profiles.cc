#include "cli/experiments/profile/profiles.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/client/submit_target.h"
#include "cli/experiments/hub/upload.h"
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

// All that RowOfTask needs to know from before the policy ran: its variant's config.yaml.
std::string RowConfig(const Options& options, const pb::Git& git, const std::string& repo,
                      const Policy& policy, const std::string& id) {
  const Json commit = TextOrNull(options.git_commit);
  const Json::Array train_args(policy.train_args.begin(), policy.train_args.end());
  return JsonText(
      Json::Object{{"run_id", id},
                   {"policy", policy.name},
                   {"git_commit", commit.is_null() ? TextOrNull(git.commit()) : commit},
                   {"git_ref", TextOrNull(options.git_ref)},
                   {"pr_number", options.pr_number ? Json(*options.pr_number) : Json()},
                   {"profile_mode", options.mode},
                   {"spec", Json::Object{{"steps", policy.steps}, {"train_args", train_args}}},
                   {"results_repo", repo}});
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

// Makes `dir` and its missing parents, and adds them to `made`. Fails if another has made `dir`.
absl::Status MakeNewDirectory(const std::string& dir, std::vector<std::string>* made) {
  if (std::ranges::count(*made, dir) > 0) return absl::OkStatus();
  if (!Exists(DirName(dir))) MakeNewDirectory(DirName(dir), made).IgnoreError();
  if (mkdir(dir.c_str(), 0777) != 0) return ErrnoError("create", dir);
  made->push_back(dir);
  return absl::OkStatus();
}

void PrintProfileOutcome(const pb::Task& task, size_t total) {
  constexpr int kFailureLines = 5;
  PrintNote(absl::StrCat("[", task.id() + 1, "/", total, "] ", task.variant(), ": ",
                         follow::DescribeOutcome(*LatestAttempt(task)), "\n"));
  if (task.state() == pb::STATE_FAILED) PrintLastLines(task.stderr_path(), kFailureLines);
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
  if (given.python == "") return Invalid("--python is empty");
  if (given.mode != "summary" && given.mode != "trace") {
    return Invalid("--profile_mode must be summary or trace, not '", Printable(given.mode), "'");
  }
  ASSIGN_OR_RETURN(const std::string repo, ReadResultsRepo(given, kDefaultRepo));

  plan::Request request = TrialRequest("profile", given, args);
  ASSIGN_OR_RETURN(request.command, ReadTrainer("--trainer", given.trainer, given));
  // Git is asked here and not by the launch, since rows that name the commit are made before that.
  plan::GitProbe(AbsolutePath(".")).Record(&request.settings);
  request.settings.set_throwaway(true);
  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(given.pool, plan::MayUseGpus(request)));

  const std::vector<std::string> dirs = ChooseProfileDirs(output_dir, policies);
  for (size_t i = 0; i < policies.size(); ++i) {
    request.variants.push_back(
        {.name = policies[i].name, .args = policies[i].Arguments(dirs[i], given.mode)});
  }
  // The dot keeps this folder apart from the policies', whose names cannot start with one.
  request.run_dir = JoinPath(output_dir, ".runs", RandomId());
  std::vector<std::string> made;
  absl::Cleanup remove_if_refused = [&] {
    for (; !made.empty(); made.pop_back()) rmdir(made.back().c_str());
  };
  const auto prepare = [&](plan::Draft* draft) {
    if (request.dry_run) return absl::OkStatus();
    for (size_t i = 0; i < policies.size(); ++i) {
      RETURN_IF_ERROR(MakeNewDirectory(dirs[i], &made));
      draft->configs[i] =
          RowConfig(given, request.settings.git(), repo, policies[i], BaseName(dirs[i]));
    }
    return absl::OkStatus();
  };

  // Each row is saved as its policy ends, so that an interruption loses none.
  Profiles profiles;
  const auto on_end = [&](const pb::Task& task) {
    PrintProfileOutcome(task, policies.size());
    profiles.AddRowOf(output_dir, task);
  };
  const LaunchOptions options = WatchTrials(given, "profiling into " + output_dir, on_end);
  ASSIGN_OR_RETURN(const LaunchResult result, PlanAndLaunch(request, pool, options, prepare));
  // A resume needs the folders of the policies that never started.
  std::move(remove_if_refused).Cancel();
  PrintHowToFinish("profile", result.run);
  profiles.exit_status = std::max(profiles.exit_status, result.exit_status);
  return profiles;
}

}  // namespace seedbed::profile
