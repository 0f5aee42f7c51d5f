#include "cli/follow/stopper.h"

#include <csignal>
#include <utility>

#include "absl/strings/str_cat.h"

namespace seedbed::follow {

bool Stopper::OnSignal(int signal, absl::FunctionRef<void(const std::string&)> say) {
  const int earlier = requests_++;
  if (earlier > 1 || ended_) return false;
  const bool force = earlier > 0;
  const char* const how = signal == SIGINT ? "Ctrl-C" : "SIGTERM";
  say(force ? "killing the run"
            : absl::StrCat("stopping the run; ", how, " again kills it at once"));
  pb::CancelRequest request;
  request.set_force(force);
  request.set_reason(absl::StrCat("stopped by ", how));
  // Signals wait meanwhile, so a coordinator that is silent gets little time.
  const absl::Status asked = run_.Cancel(std::move(request), unanswered_ ? 1000 : 4000);
  unanswered_ = !asked.ok();
  if (!asked.ok()) say(absl::StrCat("cannot stop the run: ", asked.message()));
  return asked.ok() || !force;
}

void Stopper::OnUnfinalized(const pb::Run& header) {
  record_is_stuck_ = !header.waiting_for().empty();
  ended_ = true;
}

}  // namespace seedbed::follow
