#include "worker/keeper/inbox.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

#include "common/base/clock.h"
#include "common/os/unix_socket.h"
#include "common/run/messages.h"

namespace seedbed {
namespace {

StopRequest RequestFor(const pb::Stop& stop, pb::Outcome outcome) {
  if (stop.mode() != pb::Stop::MODE_FINISH) return {stop.mode(), outcome, stop.reason()};
  return {stop.mode(), pb::OUTCOME_SUCCEEDED, stop.reason(), SIGINT};
}

}  // namespace

Inbox::Inbox(Fd socket, Fd listener)
    : channel_(std::move(socket)),
      listener_(std::move(listener)),
      signals_({SIGCHLD, SIGTERM, SIGINT}) {}

std::optional<pb::Assignment> Inbox::AwaitAssignment() {
  OnChannelReady();
  while (!assignment_ && channel_.fd() >= 0) {
    pollfd socket = {channel_.fd(), POLLIN, 0};
    poll(&socket, 1, -1);
    OnChannelReady();
  }
  return std::exchange(assignment_, std::nullopt);
}

void Inbox::KeepLease(Fence fence, int64_t interval_ms) {
  fence_ = std::move(fence);
  lease_interval_ms_ = interval_ms;
  renew_at_ms_ = SteadyMs() + interval_ms;
}

void Inbox::CheckLease() {
  if (!fence_ || !fence_->IsRevoked()) return;
  RequestStop({pb::Stop::MODE_KILL, pb::OUTCOME_LOST, "the coordinator had given it up"});
}

void Inbox::Wait(int64_t deadline_ms) {
  const auto wanted = static_cast<int16_t>(channel_.backlogged() ? POLLIN | POLLOUT : POLLIN);
  pollfd watched[] = {
      {signals_.fd(), POLLIN, 0}, {channel_.fd(), wanted, 0}, {listener_.get(), POLLIN, 0}};
  poll(watched, 3, MsUntil(std::min(deadline_ms, renew_at_ms_)));
  if (watched[0].revents != 0) {
    while (const int signal = signals_.Take()) OnSignal(signal);
  }
  if (watched[1].revents != 0) OnChannelReady();
  if (watched[2].revents != 0) OnSuccessor();
  if (fence_ && SteadyMs() >= renew_at_ms_) {
    fence_->Renew().IgnoreError();  // The next renewal may work.
    renew_at_ms_ = SteadyMs() + lease_interval_ms_;
    CheckLease();
  }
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
  if (lifetime() == Lifetime::kEmbedded)
    RequestStop({.reason = "the seedbed process that ran it has gone"});
}

void Inbox::OnOrder(pb::KeeperOrder order) {
  if (order.has_start()) OnAssignment(std::move(*order.mutable_start()));
  if (order.has_stop()) RequestStop(RequestFor(order.stop(), pb::OUTCOME_CANCELLED));
  if (order.has_hand_back()) RequestStop(RequestFor(order.hand_back(), pb::OUTCOME_LOST));
  if (order.has_sample()) sample_ = order.sample();
  if (order.acknowledge()) acknowledged_ = true;
}

void Inbox::OnAssignment(pb::Assignment assignment) {
  in_allocation_ = assignment.in_allocation();
  assignment_ = std::move(assignment);
  // Whatever came before was about an earlier attempt.
  while (signals_.Take() != 0) {
  }
  fence_.reset();
  renew_at_ms_ = kNever;
  stop_.reset();
  sample_.reset();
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
