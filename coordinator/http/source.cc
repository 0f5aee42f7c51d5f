#include "coordinator/http/source.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "coordinator/engine/pool_view.h"

namespace seedbed::http {
namespace {

class FromPoolView : public Source {
 public:
  explicit FromPoolView(const PoolView& pool) : pool_(pool) {}

  uint64_t Version() const override { return pool_.version(); }
  absl::StatusOr<pb::PoolStatus> Status() const override { return pool_.Status(); }
  absl::StatusOr<pb::ListRunsResponse> ListRuns(const pb::ListRunsRequest& request) const override {
    return pool_.ListRuns(request);
  }
  absl::StatusOr<std::string> Resolve(const std::string& name) const override {
    return pool_.Resolve(name);
  }

  absl::StatusOr<RunSnapshot> Open(const std::string& id) const override {
    std::optional<RunView> found = pool_.View(id);
    if (!found) return absl::NotFoundError(absl::StrCat("run ", id, " has been forgotten"));
    const auto view = std::make_shared<const RunView>(*std::move(found));
    return RunSnapshot{view->Header(), view->plan().roster.size(), [view](int position) {
                         return view->Task(view->plan().roster.IdAt(position));
                       }};
  }

 private:
  const PoolView& pool_;
};

}  // namespace

std::unique_ptr<Source> PoolViewSource(const PoolView& pool) {
  return std::make_unique<FromPoolView>(pool);
}

}  // namespace seedbed::http
