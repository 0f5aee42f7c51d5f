#include "cli/client/dashboard_source.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "cli/client/overview.h"
#include "cli/client/run_lookup.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/version.h"
#include "common/run/run_filter.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"

namespace seedbed {
namespace {

constexpr int64_t kRelistMs = 1000;
// The interval while no browser asks for anything.
constexpr int64_t kIdleRelistMs = 5000;
// The runs that are too old for a status are listed this rarely, or for a tenth of the time.
constexpr int64_t kRelistAllMs = 10'000;

// The whole record of the run whose id and directory are in `header`.
absl::StatusOr<pb::Run> CurrentRecord(const ClientOptions& options, const pb::Run& header) {
  const bool visible = RunFiles(header.dir()).ReadId().value_or("") == header.id();
  if (visible && HasEnded(header.state())) {
    absl::StatusOr<SavedRun> saved = RunFiles(header.dir()).Load();
    if (saved.ok() && HasEnded(saved->record.state())) return std::move(saved->record);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run,
                   OpenRun(options, visible ? header.dir() : header.id()));
  return run->Record();
}

absl::StatusOr<pb::Run> CurrentHeader(const ClientOptions& options, const pb::Run& earlier) {
  absl::StatusOr<pb::Run> header = RunFiles(earlier.dir()).LoadHeader();
  if (!header.ok() || !HasEnded(header->state())) header = CurrentRecord(options, earlier);
  if (header.ok()) header->clear_tasks();
  return header;
}

class WatchedRuns : public http::Source {
 public:
  // Watches the runs whose headers are `named`, or all runs if there are none.
  WatchedRuns(ClientOptions options, std::vector<pb::Run> named)
      : options_(std::move(options)), named_(std::move(named)) {
    Relist();
    thread_ = std::thread(&WatchedRuns::KeepListing, this);
  }

  ~WatchedRuns() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  uint64_t Version() const override {
    wanted_ = true;
    return version_;
  }

  absl::StatusOr<pb::PoolStatus> Status() const override {
    wanted_ = true;
    const std::lock_guard lock(mutex_);
    return status_;
  }

  absl::StatusOr<pb::ListRunsResponse> ListRuns(const pb::ListRunsRequest& request) const override {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Runs> runs, AllRuns());
    ASSIGN_OR_RETURN(uint64_t at, ParsePageToken(request.page_token(), 0));
    pb::ListRunsResponse page;
    for (; at < runs->size() && page.next_page_token().empty(); ++at) {
      const pb::Run& run = (*runs)[at];
      if (!Matches(run, run.state(), request)) continue;
      if (page.runs_size() < request.page_size()) {
        *page.add_runs() = run;
      } else {
        page.set_next_page_token(absl::StrCat(at));
      }
    }
    return page;
  }

  absl::StatusOr<std::string> Resolve(const std::string& name) const override {
    ASSIGN_OR_RETURN(const pb::Run header, Find(name));
    return header.id();
  }

  absl::StatusOr<http::RunSnapshot> Open(const std::string& id) const override {
    ASSIGN_OR_RETURN(const pb::Run header, Find(id));
    ASSIGN_OR_RETURN(pb::Run record, CurrentRecord(options_, header));
    const auto tasks = std::make_shared<google::protobuf::RepeatedPtrField<pb::Task>>();
    tasks->Swap(record.mutable_tasks());
    return http::RunSnapshot{std::move(record), tasks->size(),
                             [tasks](int position) { return tasks->Get(position); }};
  }

 private:
  using Runs = std::vector<pb::Run>;

  absl::StatusOr<std::shared_ptr<const Runs>> AllRuns() const {
    wanted_ = true;
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(status_.status());
    return all_runs_;
  }

  absl::StatusOr<pb::Run> Find(const std::string& name) const {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Runs> runs, AllRuns());
    const auto search = [&](const std::string& prefix, size_t most) {
      std::vector<pb::Run> found;
      for (const pb::Run& run : *runs) {
        if (found.size() < most && absl::StartsWith(run.id(), prefix)) found.push_back(run);
      }
      return found;
    };
    return FindRun(name, search, &pb::Run::id);
  }

  void Relist() {
    absl::StatusOr<pb::PoolStatus> pool = named_.empty() ? GetOverview(options_) : ListNamed();
    auto all = std::make_shared<Runs>();
    if (pool.ok()) {
      *all = WithOlderRuns({pool->runs().begin(), pool->runs().end()});
      pool->set_total_runs(static_cast<int>(all->size()));
      if (pool->version().empty()) pool->set_version(seedbed::Version());
    }
    const std::lock_guard lock(mutex_);
    if (pool.ok()) all_runs_ = std::move(all);
    status_ = std::move(pool);
    ++version_;
  }

  Runs WithOlderRuns(Runs runs) {
    if (!named_.empty()) return runs;
    Runs older = *all_runs_;
    if (const int64_t began_ms = SteadyMs(); began_ms >= relist_all_at_ms_) {
      const absl::StatusOr<pb::PoolStatus> all = GetOverview(options_, History::kAll);
      if (all.ok()) older.assign(all->runs().begin(), all->runs().end());
      relist_all_at_ms_ = began_ms + std::max(kRelistAllMs, 10 * (SteadyMs() - began_ms));
    }
    std::set<std::string> listed;
    for (const pb::Run& run : runs) listed.insert(run.id());
    for (pb::Run& run : older) {
      if (!listed.contains(run.id())) runs.push_back(std::move(run));
    }
    std::ranges::stable_sort(runs, std::greater(), &pb::Run::created_at_ms);
    return runs;
  }

  absl::StatusOr<pb::PoolStatus> ListNamed() const {
    pb::PoolStatus pool;
    absl::Status trouble;
    for (const pb::Run& run : named_) {
      absl::StatusOr<pb::Run> header = CurrentHeader(options_, run);
      trouble.Update(header.status());
      if (!header.ok()) continue;
      if (!HasEnded(header->state())) CountRunUnderWay(header->counts(), &pool);
      *pool.add_runs() = *std::move(header);
    }
    if (pool.runs().empty()) return trouble;
    if (pool.runs_under_way() == 0) return pool;
    // The totals go with the workers, which are the whole pool's.
    pb::PoolStatus whole = GetOverview(options_).value_or(pb::PoolStatus());
    if (whole.runs_under_way() == 0) return pool;
    *whole.mutable_runs() = pool.runs();
    return whole;
  }

  void KeepListing() {
    std::unique_lock lock(mutex_);
    for (int64_t waited_ms = 0;
         !wake_.wait_for(lock, std::chrono::milliseconds(kRelistMs), [&] { return stopping_; });) {
      waited_ms += kRelistMs;
      if (!wanted_.exchange(false) && waited_ms < kIdleRelistMs) continue;
      waited_ms = 0;
      lock.unlock();
      Relist();
      lock.lock();
    }
  }

  const ClientOptions options_;
  // Newest first.
  const std::vector<pb::Run> named_;

  mutable std::atomic<bool> wanted_ = false;
  std::atomic<uint64_t> version_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  absl::StatusOr<pb::PoolStatus> status_;
  // Newest first. Only Relist changes these two.
  std::shared_ptr<const Runs> all_runs_ = std::make_shared<Runs>();
  int64_t relist_all_at_ms_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<http::Source>> WatchRuns(const ClientOptions& options,
                                                        const std::vector<std::string>& names) {
  std::vector<pb::Run> named;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run, OpenRun(options, name));
    ASSIGN_OR_RETURN(pb::Run header, run->Record(RunHandle::Detail::kHeader));
    const auto same = std::ranges::find(named, header.id(), &pb::Run::id);
    if (same == named.end()) {
      named.push_back(std::move(header));
    } else if (same->dir() != header.dir()) {
      return Invalid(same->dir(), " and ", header.dir(), " are copies of one run; name only one");
    }
  }
  std::ranges::stable_sort(named, std::greater(), &pb::Run::created_at_ms);
  std::unique_ptr<http::Source> source = std::make_unique<WatchedRuns>(options, std::move(named));
  RETURN_IF_ERROR(source->Status().status());
  return source;
}

}  // namespace seedbed
