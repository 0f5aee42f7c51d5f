#include "cli/experiments/profile/row.h"

#include <unistd.h>

#include <utility>

#include "absl/strings/match.h"
#include "cli/experiments/hub/upload.h"
#include "cli/experiments/measured_runs.h"
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed::profile {
namespace {

constexpr int kTailLines = 20;

void WarnUnlessOk(const absl::Status& status) {
  if (!status.ok()) PrintWarning(Printable(status.message()));
}

absl::Status CopyLog(const std::string& from, const std::string& to) {
  if (link(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  if (!Exists(from)) return WriteFileAtomically(to, "");
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(from));
  return WriteFileAtomically(to, bytes);
}

Json ReadFindings(const std::string& path, bool expected) {
  absl::StatusOr<Json> findings = ReadJsonObject(path);
  if (findings.ok()) return *std::move(findings);
  if (expected || !absl::IsNotFound(findings.status())) WarnUnlessOk(findings.status());
  return Json::Object();
}

// `paths` with each path in it replaced by its URL.
Json UrlsOfPaths(const Json& paths, const std::string& repo) {
  if (paths.is_string()) return hub::FileUrl(repo, paths.as_string());
  Json::Object urls;
  for (const auto& [key, value] : paths.as_object())
    urls.emplace_back(key, UrlsOfPaths(value, repo));
  return urls;
}

// Sets the row's `artifact_paths` and `artifact_urls`, and returns the files, the row among them.
absl::StatusOr<std::vector<hub::File>> IndexArtifacts(const std::string& repo, Row* row) {
  const auto is_artifact = [](const std::string& path) {
    return path == "stdout.txt" || path == "stderr.txt" || absl::StartsWith(path, "profiling/");
  };
  ASSIGN_OR_RETURN(std::vector<hub::File> files, hub::FindFiles(DirName(row->path), is_artifact));
  const std::string row_in_repo = JoinPath("rows", row->policy(), row->id() + ".json");
  Json paths = Json::Object{{"row", row_in_repo}};
  Json::Object profiling;
  Json tables = Json::Object();
  Json traces = Json::Object();
  for (hub::File& file : files) {
    const std::string local = file.path_in_repo;
    file.path_in_repo = JoinPath("artifacts", row->policy(), row->id(), local);
    const std::string& path = file.path_in_repo;
    if (local == "stdout.txt") paths.Set("stdout", path);
    if (local == "stderr.txt") paths.Set("stderr", path);
    if (local == "profiling/step_timing_summary.json") paths.Set("step_timing_summary", path);
    if (absl::StartsWith(local, "profiling/")) profiling.emplace_back(local, path);
    if (absl::StrContains(local, "/torch_tables/")) tables.Set(BaseName(local), path);
    if (absl::StrContains(local, "/torch_traces/")) traces.Set(BaseName(local), path);
  }
  paths.Set("profiling_files", std::move(profiling));
  paths.Set("torch_tables", std::move(tables));
  paths.Set("trace_files", std::move(traces));
  row->json.Set("artifact_paths", paths);
  row->json.Set("artifact_urls", UrlsOfPaths(paths, repo));
  files.push_back({.path_in_repo = row_in_repo, .text = JsonText(row->json)});
  return files;
}

absl::Status UploadRow(const std::string& python, const std::string& repo, Row* row) {
  hub::Commit commit = {.repo = repo,
                        .message = absl::StrCat("Add the profile ", row->id()),
                        .pull_request = !row->json["pr_number"].is_null()};
  ASSIGN_OR_RETURN(commit.files, IndexArtifacts(repo, row));
  ASSIGN_OR_RETURN(const hub::Receipt receipt, hub::Upload(python, commit));
  const auto& number = receipt.pull_request_number;
  const std::string revision = number ? absl::StrCat("refs/pr/", *number) : "main";
  Json::Object urls;
  for (const hub::File& file : commit.files) {
    urls.emplace_back(file.path_in_repo, hub::FileUrl(repo, file.path_in_repo, revision));
  }
  row->json.Set("uploaded_paths", std::move(urls));
  row->json.Set("publish_pr_url", number ? Json(receipt.pull_request_url) : Json());
  row->json.Set("publish_pr_number", number ? Json(*number) : Json());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Row> RowOfTask(const std::string& output_dir, const pb::Task& task) {
  // RunProfiles saved this config, so that the row can be made from the run alone.
  ASSIGN_OR_RETURN(const Json config, ReadJsonObject(VariantConfigPath(DirName(task.dir()))));
  const std::string dir =
      JoinPath(output_dir, config["policy"].as_string(), config["run_id"].as_string());
  const pb::Attempt& attempt = *task.attempts().rbegin();
  const bool succeeded = task.state() == pb::STATE_SUCCEEDED;
  if (absl::StatusOr<Row> saved = LoadRow(dir);
      saved.ok() && saved->succeeded() == succeeded &&
      saved->json["wall_time_s"].as_number() == attempt.wall_time_s()) {
    return saved;
  }
  WarnUnlessOk(MakeDirectories(dir));
  WarnUnlessOk(CopyLog(task.stdout_path(), JoinPath(dir, "stdout.txt")));
  WarnUnlessOk(CopyLog(task.stderr_path(), JoinPath(dir, "stderr.txt")));
  const Words tail = LastLines(task.stderr_path(), kTailLines);
  Row row = {.path = JoinPath(dir, kRowFile)};
  row.json = Json::Object{
      {"schema_version", 1},
      {"created_at", FormatTimeMs(NowMs())},
      {"run_id", config["run_id"]},
      {"policy", config["policy"]},
      {"git_commit", config["git_commit"]},
      {"git_ref", config["git_ref"]},
      {"pr_number", config["pr_number"]},
      {"status", succeeded ? "success" : "failed"},
      {"return_code", attempt.has_exit_code() ? Json(attempt.exit_code()) : Json()},
      {"profile_mode", config["profile_mode"]},
      {"wall_time_s", attempt.wall_time_s()},
      {"spec", config["spec"]},
      {"step_timing_summary", ReadFindings(dir + "/profiling/step_timing_summary.json", succeeded)},
      {"deterministic_forward", ReadFindings(dir + "/profiling/deterministic_forward.json", false)},
      {"stderr_tail", Json::Array(tail.begin(), tail.end())}};
  WarnUnlessOk(IndexArtifacts(config["results_repo"].as_string(), &row).status());
  return row;
}

absl::Status SaveRow(const Row& row) { return WriteFileAtomically(row.path, JsonText(row.json)); }

absl::StatusOr<Row> LoadRow(const std::string& path) {
  Row row = {.path = AbsolutePath(IsDirectory(path) ? JoinPath(path, kRowFile) : path)};
  ASSIGN_OR_RETURN(row.json, ReadJsonObject(row.path));
  // An id is a time and a policy's name, and so may be longer than a name.
  const std::string& id = row.id();
  if (hub::IsPlainName(row.policy()) && hub::IsPlainName(id.substr(0, 1)) &&
      !absl::StrContains(id, '/') && Printable(id) == id) {
    return row;
  }
  return Invalid(row.path, R"( is not a profiling row: it needs a "policy" and a "run_id")");
}

absl::Status CheckHasArtifacts(const Row& row) {
  for (const char* name : {"stdout.txt", "stderr.txt", "profiling"}) {
    if (Exists(JoinPath(DirName(row.path), name))) return absl::OkStatus();
  }
  return Invalid(row.path, " has no artifacts beside it; publish the folder that it was made in, ",
                 JoinPath("OUTPUT_DIR", row.policy(), row.id()));
}

absl::Status PublishRow(const std::string& python, const std::string& repo, Row* row) {
  Json::Object fields = row->json.as_object();
  std::erase_if(fields, [](const auto& field) {
    return absl::StartsWith(field.first, "publish_") || field.first == "uploaded_paths";
  });
  row->json = std::move(fields);
  absl::Status status = UploadRow(python, repo, row);
  row->json.Set("publish_status", status.ok() ? "success" : "failed");
  if (!status.ok()) row->json.Set("publish_error", status.message());
  status.Update(SaveRow(*row));
  return status;
}

}  // namespace seedbed::profile
