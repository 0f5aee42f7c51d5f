#include "coordinator/http/site.h"

#include <optional>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "common/run/run_filter.h"
#include "common/rundir/run_files.h"
#include "web/files.h"

namespace seedbed {
absl::string_view OpenApiDocument();  // openapi.yaml
}

namespace seedbed::http {
namespace {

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

// One of the files built into the program, which hold no data and need no token. `path` has no
// leading slash.
std::optional<Response> FindPage(absl::string_view path) {
  if (path == "api/v1/openapi.yaml") {
    return TextResponse("application/yaml", std::string(OpenApiDocument()));
  }
  if (path.empty()) path = "dashboard.html";
  const absl::string_view content = WebFile(path);
  if (content.empty()) return std::nullopt;
  const char* type = absl::EndsWith(path, ".js")    ? "text/javascript"
                     : absl::EndsWith(path, ".css") ? "text/css"
                     : absl::EndsWith(path, ".svg") ? "image/svg+xml"
                                                    : "text/html";
  return TextResponse(std::string(type) + "; charset=utf-8", std::string(content));
}

using RunRoute = std::function<absl::StatusOr<Json>(const RunSnapshot&, const Target&)>;

RunRoute FindRunRoute(std::span<const std::string> rest, Results& results) {
  if (rest.empty()) return RunRecord;
  if (rest.size() == 1) {
    if (rest[0] == "config") return ConfigExcerpt;
    if (rest[0] == "plan") return PlanExcerpt;
    if (rest[0] == "series") return std::bind_front(&Results::Series, &results);
    if (rest[0] == "results") return std::bind_front(&Results::Scores, &results);
    if (rest[0] == "report") return WholeReport;
    return nullptr;
  }
  const bool log = rest.size() == 3 && rest[2] == "log";
  if (rest[0] != "tasks" || (rest.size() > 2 && !log)) return nullptr;
  return [id = rest[1], log](const RunSnapshot& run, const Target& target) -> absl::StatusOr<Json> {
    ASSIGN_OR_RETURN(const pb::Task task, FindTask(run, id));
    return log ? LogExcerpt(task, target) : ToJson(task);
  };
}

}  // namespace

absl::StatusOr<int> Site::Listen(const Endpoint& endpoint) {
  ServerOptions server = {.endpoint = endpoint};
  if (options_.tls) {
    server.certificate = options_.credentials.certificate;
    server.private_key = options_.credentials.private_key;
  }
  ASSIGN_OR_RETURN(server_, Server::Start(server, std::bind_front(&Site::Handle, this)));
  return server_->port();
}

void Site::Handle(const Request& request, const Reply& reply) {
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
  if (path == "api/v1/invitation") {
    const std::string code = SignInCode(options_.credentials.read_token);
    return reply(JsonResponse(Json::Object{{"code", code}, {"minutes", kSignInMinutes}}));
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

Response Site::SignIn(const std::string& body) {
  const absl::Status redeemed =
      codes_.Redeem(Json::Parse(body).value_or(Json())["code"].as_string());
  if (!redeemed.ok()) return ErrorResponse(401, redeemed.message());
  return JsonResponse(Json::Object{{"token", options_.credentials.read_token}});
}

void Site::HandleRun(const Target& target, const Reply& reply) {
  const std::span rest = std::span(target.path).subspan(4);
  const RunRoute route = FindRunRoute(rest, results_);
  if (!route) return reply(NoSuchRoute());
  const absl::StatusOr<std::string> id = source_.Resolve(target.path[3]);
  if (!id.ok()) return reply(ErrorResponse(id.status()));
  const bool reads_files = !rest.empty() && !(rest[0] == "tasks" && rest.size() == 2);
  Defer(reads_files ? files_ : records_, absl::StrCat(*id, "/", rest.empty() ? "" : rest[0]), reply,
        [=, this] {
          const absl::StatusOr<RunSnapshot> run = source_.Open(*id);
          if (!run.ok()) return ErrorResponse(run.status());
          const std::string& dir = run->header.dir();
          const bool replaced = reads_files && RunFiles(dir).ReadId().value_or(*id) != *id;
          return replaced ? ErrorResponse(NoLongerThere(*id, dir)) : Answer(route(*run, target));
        });
}

}  // namespace seedbed::http
