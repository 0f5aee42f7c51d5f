#include <algorithm>
#include <cstdint>
#include <string>

#include "common/base/status.h"
#include "common/base/unicode.h"
#include "common/rundir/layout.h"
#include "common/rundir/log_tail.h"
#include "coordinator/http/routes.h"

namespace seedbed::http {
namespace {

constexpr int64_t kUsualExcerptBytes = 256 << 10;
constexpr int64_t kLongestExcerptBytes = 4 << 20;
constexpr int64_t kFarthestOffset = int64_t{1} << 53;
constexpr size_t kLongestCharacter = 4;

absl::StatusOr<Json> Excerpt(const std::string& path, const Target& target) {
  ASSIGN_OR_RETURN(int64_t offset, target.GetInt("offset", 0, -kFarthestOffset, kFarthestOffset));
  ASSIGN_OR_RETURN(const int64_t limit, target.GetInt("limit", kUsualExcerptBytes,
                                                      kLongestCharacter, kLongestExcerptBytes));
  const auto file = OpenAfresh(path);
  const bool exists = file.ok();
  if (!exists && !absl::IsNotFound(file.status())) {
    return absl::UnavailableError(file.status().message());
  }
  if (exists && offset < 0) offset = std::max<int64_t>((*file)->stamp().bytes + offset, 0);
  LogTail tail(path, exists ? offset : 0);
  LogTail::Chunk chunk = tail.Read(limit, /*max_lag=*/INT64_MAX);
  if (exists && !chunk.status.ok()) return absl::UnavailableError(chunk.status.message());
  const int64_t start = tail.offset() - std::ssize(chunk.bytes);
  chunk.bytes.resize(chunk.bytes.size() - TornBytes(chunk.bytes));
  return Json(Json::Object{{"path", path},
                           {"exists", exists},
                           {"size", tail.offset() + chunk.remaining},
                           {"offset", start},
                           {"next_offset", start + std::ssize(chunk.bytes)},
                           {"text", chunk.bytes}});
}

}  // namespace

absl::StatusOr<Json> LogExcerpt(const pb::Task& task, const Target& target) {
  const std::string stream = target.Get("stream", "stdout");
  if (stream != "stdout" && stream != "stderr") {
    return Invalid("stream must be stdout or stderr, not '", stream, "'");
  }
  int nodes = 1;
  for (const pb::Attempt& attempt : task.attempts())
    nodes = std::max(nodes, attempt.workers_size());
  ASSIGN_OR_RETURN(const int64_t node, target.GetInt("node", 0, 0, nodes - 1));
  const std::string& path = stream == "stdout" ? task.stdout_path() : task.stderr_path();
  return Excerpt(PathForNode(static_cast<int>(node), path), target);
}

absl::StatusOr<Json> ConfigExcerpt(const RunSnapshot& run, const Target& target) {
  const std::string name = target.Get("variant");
  for (const pb::VariantRecord& variant : run.header.variants()) {
    if (name.empty() || variant.name() == name) {
      return Excerpt(VariantConfigPath(variant.dir()), target);
    }
  }
  return absl::NotFoundError(absl::StrCat("run ", run.header.id(), " has no variant '", name, "'"));
}

absl::StatusOr<Json> PlanExcerpt(const RunSnapshot& run, const Target& target) {
  return Excerpt(PlanPath(run.header.dir()), target);
}

}  // namespace seedbed::http
