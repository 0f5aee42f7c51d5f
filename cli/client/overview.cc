#include "cli/client/overview.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/client/connection.h"
#include "cli/client/live_hosts.h"
#include "cli/client/run_index.h"
#include "cli/client/run_lookup.h"
#include "common/base/glance.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/resources.h"
#include "common/run/run_filter.h"
#include "common/rundir/run_files.h"

namespace seedbed {
namespace {

constexpr size_t kRunsInOverview = 100;
// Links to directories that have gone are looked past, this far.
constexpr size_t kMostLinksTried = 1000;
constexpr int64_t kHostPatienceMs = 3000;

// What a first look at an indexed run's directory shows.
struct FirstLook {
  // The directory holds this run.
  bool present = false;
  bool embedded = false;
  // Only if it has ended.
  std::optional<pb::Run> header;
};

FirstLook LookAt(const IndexedRun& run) {
  const RunFiles files(run.dir);
  if (files.ReadId().value_or("") != run.id) return {};
  if (files.lifetime() == Lifetime::kStanding) return {.present = true};
  const pb::Run header = files.LoadHeader().value_or(pb::Run());
  const bool is_final = header.id() == run.id && HasEnded(header.state());
  return {true, true, is_final ? std::optional(header) : std::nullopt};
}

// All that is known of a run that cannot be asked about.
pb::Run InDoubt(const IndexedRun& run, absl::string_view doubt) {
  pb::Run header;
  header.set_id(ValidUtf8(run.id));
  header.set_dir(run.dir);
  header.set_created_at_ms(run.submitted_at_ns / 1'000'000);
  header.set_doubt(ValidUtf8(doubt));
  return header;
}

// Each embedded run has a worker of its own, though several runs may share a machine.
bool ShowsSameMachine(const pb::Worker& a, const pb::Worker& b) {
  return a.name() == b.name() && a.machine().host() == b.machine().host() && a.state() == b.state();
}

// Makes `sum` offer what either offers, and hold what both hold.
void AddWorkerOfAnotherRun(const pb::Worker& more, pb::Worker* sum) {
  pb::Machine& machine = *sum->mutable_machine();
  machine.set_cpu_millis(std::max(machine.cpu_millis(), more.machine().cpu_millis()));
  machine.set_memory_bytes(std::max(machine.memory_bytes(), more.machine().memory_bytes()));
  for (const pb::Gpu& gpu : more.machine().gpus()) {
    const auto known = std::ranges::find(*machine.mutable_gpus(), gpu.name(), &pb::Gpu::name);
    if (known == machine.gpus().end()) {
      *machine.add_gpus() = gpu;
    } else if (gpu.locked_by().empty()) {
      *known = gpu;  // A card that one run holds is locked to the others.
    }
  }
  AddResources(more.used(), sum->mutable_used());
  sum->mutable_holders()->MergeFrom(more.holders());
}

class Overview {
 public:
  Overview(pb::PoolStatus cluster, History history)
      : pool_(std::move(cluster)), wanted_(history == History::kAll ? SIZE_MAX : kRunsInOverview) {
    // A coordinator of an earlier release gives no totals.
    if (pool_.runs_under_way() > 0) return;
    for (const pb::Run& run : pool_.runs()) CountIfUnderWay(run);
  }

  pb::PoolStatus Gather() && {
    // A coordinator knows a run only by the path where it was submitted.
    for (pb::Run& run : *pool_.mutable_runs()) {
      if (const std::optional<IndexedRun> indexed = FindInIndex(run.id()))
        run.set_dir(indexed->dir);
    }
    using HostGlance = Glance<absl::StatusOr<pb::PoolStatus>>;
    std::vector<std::pair<IndexedRun, HostGlance>> hosts;
    for (const LiveHost& host : ListLiveHosts()) {
      const auto ask = [host]() -> absl::StatusOr<pb::PoolStatus> {
        ASSIGN_OR_RETURN(const auto client, Client::Make(host.route, HostEntryPath(host.run_id)));
        return client->GetStatus(kHostPatienceMs);
      };
      hosts.emplace_back(FindInIndex(host.run_id).value_or(IndexedRun{host.run_id, host.dir}),
                         HostGlance(host.run_id, ask));
    }
    const int64_t deadline_ms = SteadyMs() + (2 * kHostPatienceMs);
    AddIndexed(SearchIndex("", std::max(wanted_, kMostLinksTried), [&](const IndexedRun& run) {
      const auto listed = Listed(run.id);
      return (listed == pool_.runs().end() || HasEnded(listed->state())) &&
             std::ranges::none_of(hosts, [&](const auto& host) { return host.first.id == run.id; });
    }));
    for (auto& [run, glance] : hosts) {
      const absl::StatusOr<pb::PoolStatus> live =
          glance.Await(deadline_ms).value_or(absl::UnavailableError("its host does not answer"));
      if (live.ok() && AddLive(run, *live)) continue;
      // It has just begun or ended, unless it is still there and silent.
      if (!live.ok() && FindLiveHost(run.id)) {
        Put(InDoubt(run, live.status().message()));
      } else {
        AddIndexed({run});
      }
    }
    std::stable_sort(
        pool_.mutable_runs()->pointer_begin(), pool_.mutable_runs()->pointer_end(),
        [](const pb::Run* a, const pb::Run* b) { return a->created_at_ms() > b->created_at_ms(); });
    pool_.mutable_workers()->Add(embedded_workers_.begin(), embedded_workers_.end());
    return std::move(pool_);
  }

 private:
  google::protobuf::RepeatedPtrField<pb::Run>::iterator Listed(const std::string& id) {
    return std::ranges::find(*pool_.mutable_runs(), id, &pb::Run::id);
  }

  void CountIfUnderWay(const pb::Run& run) {
    if (!HasEnded(run.state()) && !run.has_doubt()) CountRunUnderWay(run.counts(), &pool_);
  }

  // The cluster still lists a run that has since been resumed on this machine.
  void Put(pb::Run header) {
    CountIfUnderWay(header);
    if (const auto listed = Listed(header.id()); listed != pool_.runs().end()) {
      *listed = std::move(header);
      return;
    }
    *pool_.add_runs() = std::move(header);
    pool_.set_total_runs(pool_.total_runs() + 1);
  }

  bool AddLive(const IndexedRun& run, pb::PoolStatus host) {
    if (host.runs().empty()) return false;
    host.mutable_runs(0)->set_dir(run.dir);
    Put(host.runs(0));
    for (const pb::Worker& worker : host.workers()) {
      const auto same = std::ranges::find_if(embedded_workers_, [&](const pb::Worker& known) {
        return ShowsSameMachine(known, worker);
      });
      if (same == embedded_workers_.end()) {
        embedded_workers_.push_back(worker);
      } else {
        AddWorkerOfAnotherRun(worker, &*same);
      }
    }
    return true;
  }

  // Looks at as many directories at once as are still wanted.
  void AddIndexed(const std::vector<IndexedRun>& runs) {
    size_t found = 0;
    for (size_t next = 0; next < runs.size() && found < wanted_;) {
      std::vector<Glance<FirstLook>> looks;
      const size_t at_once = std::min(wanted_ - found, kRunsInOverview);
      for (size_t at = next; at < runs.size() && looks.size() < at_once; ++at) {
        looks.emplace_back(runs[at].dir, [run = runs[at]] { return LookAt(run); });
      }
      const int64_t deadline_ms = SteadyMs() + kGlanceMs;
      bool any_hangs = false;
      for (Glance<FirstLook>& glance : looks) {
        const std::optional<FirstLook> look = glance.Await(deadline_ms);
        any_hangs |= !look;
        found += !look || look->present ? 1 : 0;
        AddLookedAt(runs[next++], look);
      }
      if (any_hangs) return;
    }
  }

  void AddLookedAt(const IndexedRun& run, const std::optional<FirstLook>& look) {
    if (!look) {
      if (Listed(run.id) != pool_.runs().end()) return;
      Put(InDoubt(run, "the file system at " + run.dir + " does not answer"));
    } else if (look->header) {
      Put(*look->header);
    } else if (look->embedded) {
      AddUnregistered(run);
    }
  }

  // Its host has died, is on another machine, or is of an earlier release.
  void AddUnregistered(const IndexedRun& run) {
    const std::shared_ptr<Client> host = DialHost(RunFiles(run.dir)).value_or(nullptr);
    if (host && AddLive(run, host->GetStatus(kHostPatienceMs).value_or(pb::PoolStatus()))) return;
    const absl::StatusOr<pb::Run> header =
        RunHandle({run.id, run.dir}).Record(RunHandle::Detail::kHeader);
    if (header.ok()) Put(*header);
  }

  pb::PoolStatus pool_;
  std::vector<pb::Worker> embedded_workers_;
  const size_t wanted_;  // Of the indexed runs.
};

}  // namespace

absl::StatusOr<pb::PoolStatus> GetOverview(const ClientOptions& options, History history) {
  pb::PoolStatus pool;
  ASSIGN_OR_RETURN(const std::shared_ptr<Client> cluster, FindCluster(options));
  if (cluster != nullptr) {
    ASSIGN_OR_RETURN(pool, cluster->GetStatus());
  }
  if (history == History::kAll && pool.total_runs() > pool.runs_size()) {
    ASSIGN_OR_RETURN(const std::vector<pb::Run> all, cluster->ListRuns({}));
    pool.mutable_runs()->Assign(all.begin(), all.end());
  }
  return Overview(std::move(pool), history).Gather();
}

}  // namespace seedbed
