// The scheduler's events by which people change a live run.
#include <set>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/amendment.h"
#include "common/run/validate.h"
#include "common/rundir/layout.h"
#include "coordinator/core/scheduler.h"

namespace seedbed::core {
namespace {

absl::Status CheckCanRedo(const Run& run, int id) {
  if (!run.roster().contains(id) || run.roster()[id].is_monitor()) {
    return Invalid("--redo: task ", id, " is not a seed of run ", run.spec().id());
  }
  if (run.spec().has_stopping_rule()) {
    return Invalid("--redo: a stopping rule keeps its error rates only if every score stands");
  }
  if (run.StateOf(id) != pb::STATE_RUNNING) return absl::OkStatus();
  const std::string label = TaskPlace(run.spec(), run.roster()[id]).Label();
  return Invalid("--redo: ", label, " is running; stop it first with: seedbed cancel ",
                 run.spec().id(), " ", ShellQuote(label));
}

absl::Status CheckCanAmend(const Run& run, const pb::AmendRequest& request) {
  if (request.has_spec()) {
    if (request.spec().generation() != run.spec().generation() ||
        request.spec().revision() != run.spec().revision()) {
      return absl::AbortedError("run " + request.run() + " has changed meanwhile");
    }
    RETURN_IF_ERROR(CheckAmendment(run.spec(), request.spec()));
  }
  if (request.interrupt() && !request.paused()) return Invalid("only a pause interrupts seeds");
  for (const int id : request.redo()) RETURN_IF_ERROR(CheckCanRedo(run, id));
  return absl::OkStatus();
}

}  // namespace

absl::Status Scheduler::On(const Amended& event) {
  const pb::AmendRequest& request = event.request;
  Run* run = FindRun(request.run());
  if (run != nullptr && HasAmendment(run->spec().amendments(), request.amendment().id())) {
    return absl::OkStatus();
  }
  if (run == nullptr || HasEnded(run->row().state())) {
    return absl::AbortedError("run " + request.run() + " has ended");
  }
  if (run->row().stopped()) return absl::AbortedError("run " + request.run() + " is stopping");
  RETURN_IF_ERROR(CheckCanAmend(*run, request));

  pb::RunSpec spec = request.has_spec() ? request.spec() : run->spec();
  *spec.mutable_amendments() = run->spec().amendments();
  pb::Amendment& amendment = *spec.add_amendments();
  amendment = request.amendment();
  amendment.set_made_at_ms(now_ms_);
  spec.set_format_version(FormatOf(spec));
  run->Replan(std::move(spec));
  for (const std::string& entry : request.environment()) run->SetVariable(entry);
  if (request.has_paused()) run->EditRow().set_paused(request.paused());

  Attempts attempts = AttemptsOf(*run);
  for (const int id : request.redo()) attempts.Redo(id);
  if (!request.interrupt()) return absl::OkStatus();
  for (const int id : std::set(run->running())) {
    if (!run->roster()[id].is_monitor()) attempts.Interrupt(id, "its run was paused");
  }
  return absl::OkStatus();
}

absl::Status Scheduler::On(const Cleared& event) {
  Run* run = FindRun(event.run_id);
  if (run == nullptr || run->spec().generation() != event.generation) return absl::OkStatus();
  const auto found = run->row().uncleared().find(event.task);
  if (found != run->row().uncleared().end() && found->second == event.attempts) {
    run->EditRow().mutable_uncleared()->erase(event.task);
  }
  return absl::OkStatus();
}

}  // namespace seedbed::core
