#include "coordinator/http/site.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_join.h"
#include "common/base/executor.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "coordinator/http/excerpts.h"
#include "coordinator/http/pages.h"
#include "coordinator/http/records.h"
#include "coordinator/http/results.h"
#include "coordinator/http/server.h"
#include "coordinator/http/sign_in.h"
#include "coordinator/http/status_feed.h"

namespace seedbed::http {
namespace {

constexpr int64_t kStoppingTimeMs = 1000;
constexpr KeyedExecutor::Limits kRequestLimits = {.threads = 64, .keys = 64, .jobs_per_key = 128};

Response Answer(const absl::StatusOr<Json>& json) {
  return json.ok() ? JsonResponse(*json) : ErrorResponse(json.status());
}

Response NoSuchRoute() {
  return ErrorResponse(404, "there is no such route; /api/v1/openapi.yaml lists them");
}

// Replies with what `work` gives, from another thread.
void Defer(KeyedExecutor& executor, const std::string& key, const Reply& reply,
           std::function<Response()> work) {
  if (!executor.Post(key, [reply, work = std::move(work)] { reply(work()); })) {
    reply(ErrorResponse(503, "too many requests are waiting, perhaps on a hung file system"));
  }
}

}  // namespace

class Site::Routes {
 public:
  Routes(const Source& source, SiteOptions options)
      : source_(source), options_(std::move(options)) {}

  absl::StatusOr<int> Listen(const Endpoint& endpoint) {
    ServerOptions server = {.endpoint = endpoint};
    if (options_.tls) {
      server.certificate = options_.credentials.certificate;
      server.private_key = options_.credentials.private_key;
    }
    ASSIGN_OR_RETURN(server_, Server::Start(server, std::bind_front(&Routes::Handle, this)));
    return server_->port();
  }

  bool Stop() {
    server_.reset();
    return files_.Close(kStoppingTimeMs) && records_.Close(kStoppingTimeMs);
  }

 private:
  using RunRoute = std::function<absl::StatusOr<Json>(const RunSnapshot&, const Target&)>;

  void Handle(const Request& request, const Reply& reply) {
    const absl::StatusOr<Target> target = Target::Parse(request.target);
    if (!target.ok()) return reply(ErrorResponse(target.status()));
    const std::string path = absl::StrJoin(target->path, "/");
    if (path == "api/v1/session" && request.method == "POST") return reply(SignIn(request.body));
    if (request.method != "GET") return reply(ErrorResponse(405, "this API only reads; use GET"));
    if (path == "healthz") return reply(TextResponse("text/plain", "ok\n"));
    if (std::optional<Response> page = FindPage(path)) return reply(*std::move(page));

    if (options_.credentials.RoleOf(request.authorization) == Role::kNone) {
      return reply(ErrorResponse(401,
                                 "the token is missing or wrong; send 'Authorization: Bearer "
                                 "TOKEN' with the content of SEEDBED_HOME/read.token"));
    }
    if (path == "api/v1/status") return reply(status_.Latest());
    if (path == "api/v1/events") return reply(status_.Events());
    if (path == "api/v1/runs" || path == "api/v1/workers") {
      const auto list = path == "api/v1/runs" ? ListRuns : ListWorkers;
      return Defer(lists_, path, reply, [=, this] { return Answer(list(source_, *target)); });
    }
    if (path == "metrics" && options_.metrics) {
      return Defer(lists_, path, reply, [this] {
        return TextResponse("text/plain; version=0.0.4; charset=utf-8", options_.metrics());
      });
    }
    if (path.starts_with("api/v1/runs/") && target->path.size() > 3) {
      return HandleRun(*target, reply);
    }
    reply(NoSuchRoute());
  }

  Response SignIn(const std::string& body) {
    const absl::Status redeemed =
        codes_.Redeem(Json::Parse(body).value_or(Json())["code"].as_string());
    if (!redeemed.ok()) return ErrorResponse(401, redeemed.message());
    return JsonResponse(Json::Object{{"token", options_.credentials.read_token}});
  }

  // For /api/v1/runs/RUN/REST...
  void HandleRun(const Target& target, const Reply& reply) {
    const std::span rest = std::span(target.path).subspan(4);
    const RunRoute route = FindRunRoute(rest);
    if (!route) return reply(NoSuchRoute());
    const absl::StatusOr<std::string> id = source_.Resolve(target.path[3]);
    if (!id.ok()) return reply(ErrorResponse(id.status()));
    const bool reads_files = !rest.empty() && !(rest[0] == "tasks" && rest.size() == 2);
    Defer(reads_files ? files_ : records_, absl::StrCat(*id, "/", rest.empty() ? "" : rest[0]),
          reply, [=, this] {
            const absl::StatusOr<RunSnapshot> run = source_.Open(*id);
            return run.ok() ? Answer(route(*run, target)) : ErrorResponse(run.status());
          });
  }

  RunRoute FindRunRoute(std::span<const std::string> rest) {
    if (rest.empty()) return RunRecord;
    if (rest.size() == 1) {
      if (rest[0] == "config") return ConfigExcerpt;
      if (rest[0] == "plan") return PlanExcerpt;
      if (rest[0] == "series") return std::bind_front(&Results::Series, &results_);
      if (rest[0] == "report") return std::bind_front(&Results::Report, &results_);
      return nullptr;
    }
    const bool log = rest.size() == 3 && rest[2] == "log";
    if (rest[0] != "tasks" || (rest.size() > 2 && !log)) return nullptr;
    return
        [id = rest[1], log](const RunSnapshot& run, const Target& target) -> absl::StatusOr<Json> {
          ASSIGN_OR_RETURN(const pb::Task task, FindTask(run, id));
          return log ? LogExcerpt(task, target) : ToJson(task);
        };
  }

  // Each part uses only those above it.
  const Source& source_;
  const SiteOptions options_;
  SignInCodes codes_{options_.credentials};
  StatusFeed status_{source_};
  Results results_;
  // Apart, so that hung files cannot use up the threads of what needs none.
  KeyedExecutor lists_{kRequestLimits};
  KeyedExecutor records_{kRequestLimits};
  KeyedExecutor files_{kRequestLimits};
  std::unique_ptr<Server> server_;
};

Site::Site(const Source& source, SiteOptions options)
    : routes_(std::make_unique<Routes>(source, std::move(options))) {}

Site::~Site() = default;

absl::StatusOr<int> Site::Listen(const Endpoint& endpoint) { return routes_->Listen(endpoint); }

bool Site::Stop() { return routes_->Stop(); }

}  // namespace seedbed::http
