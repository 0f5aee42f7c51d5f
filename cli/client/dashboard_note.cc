#include "cli/client/dashboard_note.h"

#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

std::string NotePath(absl::string_view ending) {
  return JoinPath(SeedbedHome(), absl::StrCat("dashboard.", HostName(), ending));
}

}  // namespace

absl::StatusOr<Fd> LeaveDashboardNote(const DashboardNote& note) {
  RETURN_IF_ERROR(MakeDirectories(SeedbedHome(), 0700));
  ASSIGN_OR_RETURN(Fd lock, LockFile(NotePath(".lock"), 0600));
  const Json json = Json::Object{{"url", note.url}, {"token", note.token}};
  RETURN_IF_ERROR(WriteFileAtomically(NotePath(".json"), json.Dump(), {.mode = 0600}));
  return lock;
}

std::optional<DashboardNote> FindDashboardNote() {
  if (!IsLocked(NotePath(".lock"))) return std::nullopt;
  const absl::StatusOr<Json> json = Json::Parse(ReadFile(NotePath(".json")).value_or(""));
  if (!json.ok()) return std::nullopt;
  return DashboardNote{(*json)["url"].as_string(), (*json)["token"].as_string()};
}

}  // namespace seedbed
