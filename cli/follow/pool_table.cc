#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "cli/follow/tables.h"
#include "cli/follow/wording.h"
#include "common/base/proto_json.h"
#include "common/base/table.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/run/resources.h"

namespace seedbed::follow {
namespace {

// At most `limit` of `items`, those that are `urgent` first.
template <typename Items, typename Urgent>
auto Shortlist(const Items& items, size_t limit, const Urgent& urgent) {
  std::vector<const typename Items::value_type*> list;
  list.reserve(items.size());
  for (const auto& item : items) list.push_back(&item);
  std::stable_partition(list.begin(), list.end(), [&](const auto* item) { return urgent(*item); });
  list.resize(std::min(list.size(), limit));
  return list;
}

// The aligned rows, and a count of the items that they leave out.
std::vector<std::string> Tabulate(std::vector<Row> rows, size_t hidden, const Style& style) {
  if (hidden > 0) rows.push_back({style.Paint(absl::StrCat("and ", hidden, " more"), Ink::kDim)});
  return AlignColumns(rows);
}

std::string UsedOf(int64_t used_millis, int64_t total_millis) {
  if (total_millis == 0) return "-";
  return absl::StrCat(FormatMillis(used_millis), " of ", FormatMillis(total_millis), " used");
}

std::string StateCell(const pb::Run& run, const Style& style) {
  if (run.has_doubt()) return style.Paint("unknown", Ink::kYellow);
  std::string cell =
      run.paused() ? style.Paint("paused", Ink::kYellow) : PaintState(run.state(), style);
  if (run.priority() != 0 && !HasEnded(run.state())) {
    cell += style.Paint(absl::StrCat(", priority ", run.priority()), Ink::kDim);
  }
  return cell;
}

Ink WorkerInk(pb::WorkerState state) {
  if (state == pb::WORKER_STATE_READY) return Ink::kGreen;
  if (state == pb::WORKER_STATE_STOPPED) return Ink::kDim;
  return state == pb::WORKER_STATE_LOST ? Ink::kRed : Ink::kYellow;
}

}  // namespace

std::vector<std::string> RunTable(const pb::PoolStatus& pool, size_t limit, const Style& style) {
  constexpr size_t kLongestName = 28;
  const auto runs =
      Shortlist(pool.runs(), limit, [](const pb::Run& run) { return !HasEnded(run.state()); });
  const std::string here = AbsolutePath(".") + "/";
  std::vector<Row> rows = {Heading({"RUN", "NAME", "STATE", "AGE", "SEEDS", "DIRECTORY"}, style)};
  for (const pb::Run* run : runs) {
    rows.push_back({style.Paint(Printable(run->id()), Ink::kBold),
                    Shorten(Printable(run->name()), kLongestName), StateCell(*run, style),
                    Elapsed(run->created_at_ms(), 0), DescribeCounts(run->counts(), style),
                    style.Paint(Printable(absl::StripPrefix(run->dir(), here)), Ink::kDim)});
    if (run->has_doubt()) {
      rows.push_back({"", style.Paint(Printable(run->doubt()), Ink::kYellow)});
    } else if (!HasEnded(run->state()) && !run->waiting_for().empty()) {
      rows.push_back(
          {"", style.Paint("waiting for " + Printable(run->waiting_for()), Ink::kYellow)});
    }
  }
  const size_t total = std::max(pool.total_runs(), pool.runs_size());
  return Tabulate(std::move(rows), total - runs.size(), style);
}

std::vector<std::string> WorkerTable(const pb::PoolStatus& pool, size_t limit, const Style& style) {
  const auto workers = Shortlist(pool.workers(), limit, [](const pb::Worker& worker) {
    return worker.state() != pb::WORKER_STATE_READY && worker.state() != pb::WORKER_STATE_STOPPED;
  });
  std::vector<Row> rows = {Heading({"WORKER", "STATE", "CPUS", "GPUS", "TASKS", ""}, style)};
  for (const pb::Worker* worker : workers) {
    const pb::Resources all = Capacity(worker->machine());
    const std::string state = absl::StrReplaceAll(EnumWord(worker->state()), {{"_", " "}});
    const std::string& remark =
        worker->reason().empty() ? worker->machine().warning() : worker->reason();
    rows.push_back({Printable(worker->name()), style.Paint(state, WorkerInk(worker->state())),
                    UsedOf(worker->used().cpu_millis(), all.cpu_millis()),
                    UsedOf(worker->used().gpu_millis(), all.gpu_millis()),
                    absl::StrCat(worker->holders_size()), Printable(remark)});
  }
  return Tabulate(std::move(rows), pool.workers_size() - workers.size(), style);
}

}  // namespace seedbed::follow
