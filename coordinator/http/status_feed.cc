#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/proto_json.h"
#include "coordinator/http/routes.h"

namespace seedbed::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kKeepPerRenderingTime = 20;
constexpr Clock::duration kLongestKeep = std::chrono::milliseconds(250);
constexpr Clock::duration kBetweenEvents = std::chrono::milliseconds(200);
// Lets each side notice that the other has gone.
constexpr Clock::duration kHeartbeat = std::chrono::seconds(5);

}  // namespace

const Response& StatusFeed::Latest() {
  const Clock::time_point began = Clock::now();
  if (began < keep_until_) return latest_;
  const uint64_t version = source_.Version();
  if (version == version_) return latest_;
  version_ = version;
  const absl::StatusOr<pb::PoolStatus> status = source_.Status();
  latest_ = status.ok() ? JsonResponse(ToJson(*status)) : ErrorResponse(status.status());
  const Clock::time_point ended = Clock::now();
  keep_until_ = ended + std::min((ended - began) * kKeepPerRenderingTime, kLongestKeep);
  return latest_;
}

Response StatusFeed::Events() {
  auto next = [this, sent = std::shared_ptr<const std::string>(),
               sent_at = Clock::time_point()]() mutable -> std::string {
    const Clock::duration quiet = Clock::now() - sent_at;
    if (quiet < kBetweenEvents) return "";
    const Response& now = Latest();
    const bool same = sent != nullptr && (sent == now.body || *sent == *now.body);
    sent = now.body;
    if (same && quiet < kHeartbeat) return "";
    sent_at = Clock::now();
    if (same) return ":\n\n";
    // The body is one line, with its end.
    return absl::StrCat("event: ", now.status == 200 ? "status" : "trouble", "\ndata: ", *sent,
                        "\n");
  };
  return {.content_type = "text/event-stream", .stream = next};
}

}  // namespace seedbed::http
