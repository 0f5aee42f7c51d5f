#include "cli/follow/watch_thread.h"

#include <utility>

#include "cli/terminal/signals.h"

namespace seedbed::follow {

WatchThread::WatchThread(RunHandle& run) : run_(run), thread_([this] { Watch(); }) {}

WatchThread::~WatchThread() {
  run_.StopWatching();
  thread_.join();
}

WatchThread::News WatchThread::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

void WatchThread::Watch() {
  const auto post = [&](const auto& change) {
    const std::lock_guard lock(mutex_);
    change();
    Signals::Wake();
  };
  const absl::Status end = run_.Watch({
      .on_update =
          [&](const pb::RunUpdate& update) {
            post([&] { news_.updates.push_back(update.run()); });
          },
      .on_notice =
          [&](const std::string& notice) { post([&] { news_.notices.push_back(notice); }); },
  });
  post([&] { news_.end = end; });
}

}  // namespace seedbed::follow
