#include "worker/keeper/inbox.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>

#include "common/base/clock.h"
#include "common/os/unix_socket.h"
#include "common/run/messages.h"
#include "common/rundir/fence.h"

namespace seedbed {
namespace {

StopRequest RequestFor(const pb::Stop& stop, pb::Outcome outcome) {
  if (stop.mode() != pb::Stop::MODE_FINISH) return {stop.mode(), outcome, stop.reason()};
  return {stop.mode(), pb::OUTCOME_SUCCEEDED, stop.reason(), SIGINT};
}

}  // namespace

Inbox::Inbox(Fd socket, Fd listener, int errands_fd)
    : channel_(std::move(socket)),
      listener_(std::move(listener)),
      signals_({SIGCHLD, SIGTERM, SIGINT}),
      errands_fd_(errands_fd) {}

void Inbox::Wait(int64_t deadline_ms) {
  const auto wanted = static_cast<int16_t>(channel_.backlogged() ? POLLIN | POLLOUT : POLLIN);
  pollfd watched[] = {{signals_.fd(), POLLIN, 0},
                      {channel_.fd(), wanted, 0},
                      {listener_.get(), POLLIN, 0},
                      {errands_fd_, POLLIN, 0}};
  poll(watched, std::size(watched), MsUntil(deadline_ms));
  if (watched[0].revents != 0) {
    while (const int signal = signals_.Take()) OnSignal(signal);
  }
  if (watched[1].revents != 0) OnChannelReady();
  if (watched[2].revents != 0) OnSuccessor();
  if (eventfd_t ended = 0; watched[3].revents != 0) eventfd_read(errands_fd_, &ended);
}

void Inbox::RequestStop(StopRequest request) {
  if (!stop_ || stop_->mode == pb::Stop::MODE_FINISH) {
    stop_ = std::move(request);
  } else if (IsMoreUrgent(request.mode, stop_->mode)) {
    stop_->mode = request.mode;
  }
}

void Inbox::Report(const pb::AttemptReport& report) {
  if (lifetime() == Lifetime::kStanding) latest_ = report;
  if (channel_.fd() >= 0) channel_.Send(report);
}

void Inbox::Flush() {
  while (channel_.backlogged()) Wait(kNever);
}

void Inbox::OnChannelReady() {
  channel_.Flush();
  const bool open = channel_.Receive();
  for (pb::KeeperOrder order; channel_.Next(&order);) OnOrder(std::exchange(order, {}));
  if (open) return;
  channel_ = KeeperChannel();
  in_touch_until_ms_ = 0;
  if (lifetime() == Lifetime::kEmbedded)
    RequestStop({.reason = "the seedbed process that ran it has gone"});
}

void Inbox::OnOrder(pb::KeeperOrder order) {
  if (order.has_start()) OnAssignment(std::move(*order.mutable_start()));
  if (order.has_stop()) RequestStop(RequestFor(order.stop(), pb::OUTCOME_CANCELLED));
  if (order.has_hand_back()) RequestStop(RequestFor(order.hand_back(), pb::OUTCOME_LOST));
  if (order.has_sample()) sample_ = order.sample();
  if (order.has_notes()) notes_ = order.notes();
  if (order.acknowledge()) acknowledged_ = true;
  if (order.has_in_touch()) {
    in_touch_since_ms_ = std::min(InTouchSinceMs(), SteadyMs());
    in_touch_until_ms_ = order.in_touch() ? SteadyMs() + in_touch_for_ms_ : 0;
  }
}

void Inbox::OnAssignment(pb::Assignment assignment) {
  in_allocation_ = assignment.in_allocation();
  in_touch_for_ms_ =
      std::max<int64_t>(Fence::kMissedRenewals * assignment.launch().lease_interval_ms(), 1000);
  in_touch_until_ms_ = SteadyMs() + in_touch_for_ms_;
  assignment_ = std::move(assignment);
  // Whatever came before was about an earlier attempt.
  while (signals_.Take() != 0) {
  }
  stop_.reset();
  sample_.reset();
  notes_.reset();
  terminated_ = false;
}

void Inbox::OnSignal(int signal) {
  if (signal == SIGCHLD) return;
  StopRequest request = {.outcome = pb::OUTCOME_LOST, .reason = "its keeper was told to stop"};
  if (signal == SIGTERM) terminated_ = true;
  if (signal == SIGTERM && in_allocation_) {
    request.reason = "its Slurm job is ending";
    // The trainer has had this signal too, and another kind might interrupt its last save.
    request.signal = SIGTERM;
  }
  RequestStop(std::move(request));
}

void Inbox::OnSuccessor() {
  Fd socket = AcceptOwnUser(listener_);
  if (!socket) return;
  channel_ = KeeperChannel(std::move(socket));
  if (latest_) channel_.Send(*latest_);
}

}  // namespace seedbed
