// The way from a request to the end of its run, which every front end takes:
//
//   plan::Request& request = options.request;  // As the flags left it.
//   request.command = ...;
//   ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(options.pool, MayUseGpus(request)));
//   ASSIGN_OR_RETURN(LaunchResult result, PlanAndLaunch(request, pool, OutputOf(options)));
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/submit_target.h"
#include "cli/flags/run_flags.h"
#include "cli/follow/follower.h"
#include "coordinator/plan/planner.h"
#include "coordinator/plan/request.h"

namespace seedbed {

using Display = follow::Display;
using LaunchResult = follow::Result;

// With Display::kFull, the plan comes first.
struct LaunchOptions : follow::Options {
  // Print the run's id once it is submitted, and leave.
  bool detach = false;
  // The planner's remarks, shown under the plan: "no worker fits all 3 seeds; they run in waves".
  std::vector<std::string> notices;
  // On resume, the record that SubmitTarget::LoadForResume gave.
  const pb::Run* previous = nullptr;
  // And the checkpoints of the seeds that will run again, by task id.
  std::map<int, std::string> checkpoints;
};

// What --detach, --quiet and --json ask for.
LaunchOptions OutputOf(const RunOptions& options);

// Submits `spec`, whose directories exist, and follows it. SIGINT and SIGTERM stop the run, a
// second one kills it, and SIGHUP leaves it going. Errors are those of SubmitTarget::Submit.
absl::StatusOr<LaunchResult> Launch(const pb::RunSpec& spec, SubmitTarget& pool,
                                    const LaunchOptions& options);

// May change a draft before anything is made of it. Called again if the run must be planned anew.
using DraftEditor = std::function<absl::Status(plan::Draft* draft)>;

// Plans the run, prints the warnings, makes its directory and launches it; or with
// `request.dry_run` only prints the plan. After an error nothing has been started or created.
absl::StatusOr<LaunchResult> PlanAndLaunch(const plan::Request& request, SubmitTarget& pool,
                                           LaunchOptions options,
                                           const DraftEditor& edit = nullptr);

// Notes the command line, `seedbed SUBCOMMAND ARGS...`, in the request.
void RecordInvocation(const std::string& subcommand, const Args& args, plan::Request* request);

plan::Hardware HardwareOf(const SubmitTarget& pool);

// On standard error: where the run goes, which seeds will run, and on what.
void PrintPlan(const pb::RunSpec& spec, const SubmitTarget& pool, const LaunchOptions& options);

// For a dry run: the record or a line for each seed that has yet to succeed, and the notices.
void PrintPreview(const pb::Run& record, const LaunchOptions& options);

}  // namespace seedbed
