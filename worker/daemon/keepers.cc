#include "worker/daemon/keepers.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "worker/keeper/claims.h"
#include "worker/keeper/strays.h"

namespace seedbed {

Keepers::Keepers(ForkServer fork_server, Lifetime lifetime, std::string instance)
    : fork_server_(std::move(fork_server)),
      lifetime_(lifetime),
      instance_(std::move(instance)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event event = {.events = EPOLLIN | EPOLLET, .data = {.fd = wake_.get()}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &event);
}

void Keepers::Send(const pb::AttemptKey& key, const pb::KeeperOrder& order) {
  KeeperChannel& channel = channels_[key];
  channel.Send(order);
  if (channel.backlogged() && watched_.contains(channel.fd())) Watch(channel, EPOLL_CTL_MOD);
}

void Keepers::Offer(const pb::AttemptKey& key, const pb::KeeperOrder& order) {
  const auto found = channels_.find(key);
  if (found == channels_.end()) return;
  if (watched_.contains(found->second.fd()) && !found->second.backlogged()) Send(key, order);
}

void Keepers::SayInTouch(bool in_touch) {
  pb::KeeperOrder order;
  order.set_in_touch(in_touch);
  for (const auto& [socket, key] : watched_) Offer(key, order);
}

absl::Status Keepers::Start(const pb::AttemptKey& key) {
  while (!spare_.empty()) {
    KeeperChannel spare(std::move(spare_.back()));
    spare_.pop_back();
    if (!spare.Receive()) continue;
    Attach(key, spare.Detach());
    return absl::OkStatus();
  }
  Fd listener;
  if (lifetime_ == Lifetime::kStanding) {
    ASSIGN_OR_RETURN(listener, ListenAtName(NameOf(key)));
  }
  ASSIGN_OR_RETURN(Fd socket, fork_server_.ForkKeeper(listener));
  Attach(key, std::move(socket));
  return absl::OkStatus();
}

bool Keepers::Adopt(const pb::AttemptKey& key) {
  Fd socket = ConnectToName(NameOf(key));
  if (!socket) return false;
  Attach(key, std::move(socket));
  return true;
}

void Keepers::Release(const pb::AttemptKey& key) {
  auto released = channels_.extract(key);
  if (!released || lifetime_ == Lifetime::kEmbedded) return;
  pb::KeeperOrder order;
  order.set_acknowledge(true);
  released.mapped().Send(order);
}

std::vector<int> Keepers::Wait(int64_t deadline_ms) const {
  epoll_event events[64];
  const int count = epoll_wait(epoll_.get(), events, std::size(events), MsUntil(deadline_ms));
  std::vector<int> sockets;
  sockets.reserve(std::size(events));
  for (int i = 0; i < count; ++i) sockets.push_back(events[i].data.fd);
  return sockets;
}

void Keepers::Wake() const { eventfd_write(wake_.get(), 1); }

Keepers::News Keepers::Read(const std::vector<int>& sockets) {
  News news;
  for (const int socket : sockets) {
    const auto watched = watched_.find(socket);
    if (watched == watched_.end()) continue;
    KeeperChannel& channel = channels_[watched->second];
    if (channel.backlogged()) {
      channel.Flush();
      Watch(channel, EPOLL_CTL_MOD);
    }
    const bool open = channel.Receive();
    bool concluded = false;
    for (pb::AttemptReport report; channel.Next(&report);) {
      concluded = concluded || IsFinal(report);
      *report.mutable_key() = watched->second;
      news.reports.push_back(report);
    }
    if (!open && !concluded) news.vanished.push_back(watched->second);
    if (!open || concluded) Unwatch(socket);
    if (open && concluded && lifetime_ == Lifetime::kEmbedded && !channel.backlogged()) {
      spare_.push_back(channel.Detach());
    }
  }
  return news;
}

void Keepers::Join() {
  spare_.clear();
  channels_.clear();
  fork_server_.Join();
}

std::string Keepers::NameOf(const pb::AttemptKey& key) const {
  return absl::StrCat("keeper/", instance_, "/", KeyName(key));
}

void Keepers::Attach(const pb::AttemptKey& key, Fd socket) {
  KeeperChannel& channel = channels_[key];
  channel.Attach(std::move(socket));
  watched_[channel.fd()] = key;
  Watch(channel, EPOLL_CTL_ADD);
}

void Keepers::Watch(const KeeperChannel& channel, int operation) const {
  epoll_event event = {.events = EPOLLIN, .data = {.fd = channel.fd()}};
  if (channel.backlogged()) event.events |= EPOLLOUT;
  epoll_ctl(epoll_.get(), operation, channel.fd(), &event);
}

void Keepers::Unwatch(int socket) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket, nullptr);
  watched_.erase(socket);
}

pb::AttemptReport ReportOfVanished(const pb::Launch& record, const std::string& worker) {
  // The fork server has killed them already, unless it was killed too.
  KillStrays(record.key());
  if (auto left = RunFiles(record.run_dir()).ReadExitRecord(record.key())) return *std::move(left);
  pb::AttemptReport report = AcceptedReport(record, worker);
  report.set_phase(pb::AttemptReport::PHASE_ENDED);
  report.mutable_attempt()->set_outcome(pb::OUTCOME_LOST);
  report.mutable_attempt()->set_reason("its keeper was killed, or its machine restarted");
  report.mutable_attempt()->set_ended_at_ms(NowMs());
  return report;
}

}  // namespace seedbed
