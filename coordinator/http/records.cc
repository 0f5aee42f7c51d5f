#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "coordinator/http/routes.h"

namespace seedbed::http {
namespace {

constexpr int kMostRunsInPage = 1000;
constexpr int kMostTasksInPage = 10'000;
// A filter looks at no more than this for one page, which may then be short.
constexpr int kMostTasksSearched = 100'000;

// The values of `state=A,B&state=C`.
template <typename Enum>
absl::StatusOr<std::set<Enum>> StateFilter(const Target& target) {
  std::vector<std::string> known(google::protobuf::GetEnumDescriptor<Enum>()->value_count());
  for (size_t i = 0; i < known.size(); ++i) known[i] = EnumWord(static_cast<Enum>(i));
  const std::string asked = absl::StrJoin(target.GetAll("state"), ",");
  std::set<Enum> states;
  for (const absl::string_view word : absl::StrSplit(asked, ',', absl::SkipEmpty())) {
    const auto found = std::find(known.begin(), known.end(), word);
    if (found == known.end()) {
      return Invalid("state '", word, "' is none of ", absl::StrJoin(known, ", "));
    }
    states.insert(static_cast<Enum>(found - known.begin()));
  }
  return states;
}

}  // namespace

absl::StatusOr<Json> ListRuns(const Source& source, const Target& target) {
  ASSIGN_OR_RETURN(const std::set<pb::State> states, StateFilter<pb::State>(target));
  ASSIGN_OR_RETURN(const int64_t page_size, target.GetInt("page_size", 100, 1, kMostRunsInPage));
  pb::ListRunsRequest request;
  for (const pb::State state : states) request.add_states(state);
  request.set_search(target.Get("search"));
  request.set_page_size(static_cast<int>(page_size));
  request.set_page_token(target.Get("page_token"));
  ASSIGN_OR_RETURN(const pb::ListRunsResponse page, source.ListRuns(request));
  return ToJson(page);
}

absl::StatusOr<Json> ListWorkers(const Source& source, const Target& target) {
  ASSIGN_OR_RETURN(const std::set<pb::WorkerState> states, StateFilter<pb::WorkerState>(target));
  ASSIGN_OR_RETURN(const pb::PoolStatus pool, source.Status());
  Json::Array workers;
  for (const pb::Worker& worker : pool.workers()) {
    if (states.empty() || states.contains(worker.state())) workers.push_back(ToJson(worker));
  }
  return Json(Json::Object{{"workers", std::move(workers)}});
}

absl::StatusOr<Json> RunRecord(const RunSnapshot& run, const Target& target) {
  ASSIGN_OR_RETURN(const std::set<pb::State> states, StateFilter<pb::State>(target));
  ASSIGN_OR_RETURN(const int64_t page_size,
                   target.GetInt("page_size", kMostTasksInPage, 1, kMostTasksInPage));
  ASSIGN_OR_RETURN(int64_t at, target.GetInt("page_token", 0, 0, run.task_count));
  const int64_t end = std::min<int64_t>(at + kMostTasksSearched, run.task_count);
  Json::Array tasks;
  for (; at < end; ++at) {
    const pb::Task task = run.task_at(static_cast<int>(at));
    if (!states.empty() && !states.contains(task.state())) continue;
    if (std::ssize(tasks) == page_size) break;
    tasks.push_back(ToJson(task));
  }
  Json record = ToJson(run.header);
  record.Set("tasks", std::move(tasks));
  record.Set("next_page_token", at < run.task_count ? absl::StrCat(at) : "");
  return record;
}

absl::StatusOr<pb::Task> FindTask(const RunSnapshot& run, const std::string& id) {
  int number = 0;
  if (!absl::SimpleAtoi(id, &number) || number < 0 || number >= run.task_count) {
    return absl::NotFoundError(absl::StrCat("run ", run.header.id(), " has no task '", id,
                                            "'; its tasks' ids are 0 to ", run.task_count - 1));
  }
  // A record lists its tasks by id, from the first seed on and round to the monitors.
  return run.task_at((number - run.task_at(0).id() + run.task_count) % run.task_count);
}

}  // namespace seedbed::http
