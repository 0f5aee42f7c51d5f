#include "cli/client/run_lookup.h"

#include <algorithm>

#include "cli/client/connection.h"
#include "cli/client/run_index.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/run/run_filter.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"

namespace seedbed {
namespace {

constexpr size_t kRunsInOverview = 100;

struct Located {
  std::string id;
  std::string dir;
  int64_t submitted_at_ms = 0;
  // Set if only the cluster knew of it.
  std::shared_ptr<Client> cluster;
};

absl::StatusOr<Located> AskCluster(const ClientOptions& options, const std::string& run) {
  ASSIGN_OR_RETURN(std::shared_ptr<Client> cluster, FindCluster(options));
  if (cluster == nullptr) {
    if (run == kLastRun)
      return absl::NotFoundError("there is no run yet; 'seedbed run' starts one");
    return absl::NotFoundError(absl::StrCat(
        "'", run, "' is neither a run's id nor its directory; 'seedbed status' lists the runs"));
  }
  ASSIGN_OR_RETURN(const pb::Run header, cluster->GetHeader(run));
  return Located{header.id(), header.dir(), header.created_at_ms(), std::move(cluster)};
}

absl::StatusOr<Located> Locate(const ClientOptions& options, const std::string& run) {
  if (run.empty()) return Invalid("name a run: its id, its directory, or 'last'");
  if (const absl::StatusOr<std::string> id = RunFiles(run).ReadId(); id.ok()) {
    return Located{*id, AbsolutePath(run)};
  }
  const absl::StatusOr<IndexedRun> mine = FindRun(run, SearchIndex, &IndexedRun::id);
  if (absl::IsNotFound(mine.status())) return AskCluster(options, run);
  RETURN_IF_ERROR(mine.status());
  if (run == kLastRun) {
    // The cluster may have a later run, which was submitted from another machine.
    absl::StatusOr<Located> theirs = AskCluster(options, run);
    if (theirs.ok() && theirs->submitted_at_ms > mine->submitted_at_ns / 1'000'000) return theirs;
  }
  return Located{mine->id, mine->dir};
}

// A client of the run's embedded host, or nullptr if that is not alive, or is another user's.
std::shared_ptr<Client> DialHost(const std::string& dir) {
  if (!RunFiles(dir).IsClaimed()) return nullptr;
  const absl::StatusOr<Access> access = ReadAccess(EmbeddedAccessPath(dir));
  return access.ok() ? std::make_shared<Client>(Route{*access}, EmbeddedAccessPath(dir)) : nullptr;
}

// Adds one embedded run, and its worker if it is live.
void AddEmbedded(const IndexedRun& run, pb::PoolStatus* overview) {
  absl::StatusOr<pb::Run> header = RunFiles(run.dir).LoadHeader();
  if (!header.ok() || !HasEnded(header->state())) {
    const std::shared_ptr<Client> host = DialHost(run.dir);
    const pb::PoolStatus live =
        host ? host->GetStatus().value_or(pb::PoolStatus()) : pb::PoolStatus();
    overview->mutable_workers()->MergeFrom(live.workers());
    header = live.runs().empty() ? RunHandle(run.id, run.dir, nullptr, Lifetime::kEmbedded).Record()
                                 : live.runs(0);
  }
  if (!header.ok()) return;
  header->clear_tasks();
  *overview->add_runs() = *std::move(header);
  overview->set_total_runs(overview->total_runs() + 1);
}

}  // namespace

absl::StatusOr<std::string> FindRunDirectory(const ClientOptions& options, const std::string& run) {
  if (IsDirectory(run)) return AbsolutePath(run);
  ASSIGN_OR_RETURN(const Located located, Locate(options, run));
  return located.dir;
}

absl::StatusOr<pb::PoolStatus> GetOverview(const ClientOptions& options) {
  pb::PoolStatus overview;
  ASSIGN_OR_RETURN(const std::shared_ptr<Client> cluster, FindCluster(options));
  if (cluster != nullptr) {
    ASSIGN_OR_RETURN(overview, cluster->GetStatus());
  }
  for (const IndexedRun& run : SearchIndex("", kRunsInOverview)) {
    if (RunFiles(run.dir).lifetime() == Lifetime::kStanding) continue;
    // The cluster still lists a run that has since been resumed on this machine.
    auto& runs = *overview.mutable_runs();
    runs.erase(std::remove_if(runs.begin(), runs.end(),
                              [&](const pb::Run& other) { return other.id() == run.id; }),
               runs.end());
    AddEmbedded(run, &overview);
  }
  std::stable_sort(
      overview.mutable_runs()->pointer_begin(), overview.mutable_runs()->pointer_end(),
      [](const pb::Run* a, const pb::Run* b) { return a->created_at_ms() > b->created_at_ms(); });
  return overview;
}

absl::StatusOr<std::unique_ptr<RunHandle>> OpenRun(const ClientOptions& options,
                                                   const std::string& run) {
  ASSIGN_OR_RETURN(Located at, Locate(options, run));
  if (RunFiles(at.dir).lifetime() == Lifetime::kEmbedded) {
    return std::make_unique<RunHandle>(at.id, at.dir, DialHost(at.dir), Lifetime::kEmbedded);
  }
  if (at.cluster == nullptr) {
    ASSIGN_OR_RETURN(at.cluster, FindCluster(options));
  }
  return std::make_unique<RunHandle>(at.id, at.dir, at.cluster, Lifetime::kStanding);
}

}  // namespace seedbed
