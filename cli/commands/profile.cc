// `seedbed profile`: a short profiled training of each policy in a list, and a row for each.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "cli/client/run_lookup.h"
#include "cli/experiments/hub/upload.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/profiles.h"
#include "cli/experiments/profile/row.h"
#include "cli/experiments/python.h"
#include "cli/flags/subcommand.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/run_files.h"
#include "coordinator/plan/paths.h"

namespace seedbed {
namespace {

using profile::Profiles;
using profile::Row;

// CI systems pass an empty value for what they do not have.
absl::StatusOr<std::optional<int>> ReadNumberOrBlank(const Given& given) {
  if (absl::StripAsciiWhitespace(given.word()).empty()) return std::nullopt;
  return as::ReadInt(given, 1);
}

// clang-format off
FlagTable ProfileFlags(profile::Options* options) {
  constexpr FlagType<std::optional<int>> kNumberOrBlank = {Form::kInteger, ReadNumberOrBlank};
  return FlagTable{
      {"spec-file", as::kText, "FILE", "JSON: each policy's steps and train_args (default {default})",
       &options->spec_file, {.fallback = "profiling/model_profiling_specs.json"}},
      {"policies", as::kGreedy, "NAME", "which of them to run (default: all)", &options->policies},
      {"output-dir", as::kText, "DIR", "each profile goes into DIR/POLICY/ID", &options->output_dir},
      {"trainer", as::kLine, "'COMMAND'", "(default '{default}')", &options->trainer, {.fallback = "uv run lerobot-train"}},
      {"profile-mode", as::kText, "MODE", "summary or {default} (default)", &options->mode, {.fallback = "trace"}},
      {"git-commit", as::kText, "COMMIT", "for the row (default HEAD)", &options->git_commit, {.topic = Topic::kPublishing}},
      {"git-ref", as::kText, "REF", "for the row", &options->git_ref, {.topic = Topic::kPublishing}},
      {"pr-number", kNumberOrBlank, "N", "for the row, which is then published as a pull request", &options->pr_number, {.topic = Topic::kPublishing}},
      {"compare", as::kText, "ROW_OR_DIR", "show the change from an earlier row, or the latest in a directory",
       &options->compare, {.scope = kWithResults}},
      {"publish", as::kSwitch, "", "upload each row and its artifacts to the Hugging Face Hub", &options->publish, {.topic = Topic::kPublishing, .scope = kWithResults}},
      {"hub-org", as::kText, "ORG", "(default " + DirName(profile::kDefaultRepo) + ")", &options->hub_org, {.topic = Topic::kPublishing, .scope = kWithResults}},
      {"results-repo", as::kText, "NAME", "or ORG/NAME (default " + BaseName(profile::kDefaultRepo) + ")",
       &options->results_repo, {.topic = Topic::kPublishing, .scope = kWithResults}},
      {"python", as::kText, "PROGRAM", "the Python that has huggingface_hub (default python)", &options->python, {.topic = Topic::kPublishing, .scope = kWithResults}},
      {"json", as::kSwitch, "", "print the rows and comparisons as one JSON document", &options->json, {.scope = kWithResults}},
  } + TrialFlags(options);
}
// clang-format on

bool NamesRun(const std::string& word) {
  return Exists(word) ? RunFiles(word).WasSubmitted()
                      : word.find_first_of("/.") == std::string::npos;
}

// Also saves any row that is missing because the run was resumed, or its terminal was closed.
absl::Status AddRowsOfRun(const ClientOptions& client, const std::string& run, Profiles* profiles) {
  ASSIGN_OR_RETURN(const std::string dir, FindRunDirectory(client, run));
  ASSIGN_OR_RETURN(const SavedRun saved, LoadTrials(dir, "profile", "profile"));
  for (const pb::Task& task : saved.record.tasks()) {
    if (TrialHasEnded(task)) profiles->AddRowOf(DirName(DirName(dir)), task);
  }
  if (!HasEnded(saved.record.state())) PrintWarning("the run has not ended");
  PrintHowToFinish("profile", saved.record);
  if (saved.record.state() != pb::STATE_SUCCEEDED) profiles->exit_status = kExitFailed;
  return absl::OkStatus();
}

absl::StatusOr<Profiles> LoadProfiles(profile::Options& options, const Args& args) {
  RETURN_IF_ERROR(RefuseFlagsForRunning(args, ProfileFlags(&options)));
  Profiles profiles;
  for (const std::string& path : args.positional()) {
    if (NamesRun(path)) {
      RETURN_IF_ERROR(AddRowsOfRun(options.pool.client, path, &profiles));
      continue;
    }
    ASSIGN_OR_RETURN(profiles.rows.emplace_back(), profile::LoadRow(path));
    if (options.publish) RETURN_IF_ERROR(profile::CheckHasArtifacts(profiles.rows.back()));
  }
  return profiles;
}

// A row goes to the repository that it was made for, unless the flags name one.
absl::Status PublishProfile(const profile::Options& options, Row* row) {
  const std::string own = hub::RepoOfFileUrl(row->json["artifact_urls"]["row"].as_string());
  ASSIGN_OR_RETURN(
      const std::string repo,
      profile::ReadResultsRepo(options, hub::CheckRepo(own).ok() ? own : profile::kDefaultRepo));
  PrintMessage("uploading ", row->id(), " to ", repo);
  return profile::PublishRow(UsersPython(options.python), repo, row);
}

void PrintProfiles(const profile::Options& options, const std::vector<Row>& rows,
                   const std::vector<Row>& earlier) {
  Json::Array documents;
  Json::Array comparisons;
  std::string text;
  std::string tables;
  for (const Row& row : rows) {
    documents.push_back(row.json);
    text += JsonText(row.json);
    if (const std::optional<profile::Comparison> comparison = profile::Compare(row, earlier)) {
      comparisons.push_back(comparison->ToJson());
      absl::StrAppend(&tables, "\n", comparison->ToText());
    } else if (options.compare) {
      PrintWarning("--compare has no earlier row of ", row.policy());
    }
  }
  const Json document = Json::Object{{"rows", documents}, {"comparisons", comparisons}};
  PrintResult(options.json ? JsonText(document) : text + tables);
}

absl::StatusOr<int> ProfileMain(profile::Options& options, const Args& args) {
  if (!args.rest().empty()) return Invalid("give the command as --trainer '...', not after --");
  std::vector<Row> earlier;
  if (options.compare) {
    auto found = profile::LoadEarlierRows(plan::ExpandHome(*options.compare));
    RETURN_IF_ERROR(Annotate(found.status(), "--compare"));
    earlier = *std::move(found);
  }
  ASSIGN_OR_RETURN(Profiles profiles, args.positional().empty()
                                          ? profile::RunProfiles(options, args)
                                          : LoadProfiles(options, args));
  if (options.request.dry_run) return 0;

  // Uploads come after all runs, so that they disturb no timing. After a signal there are none.
  const bool publish = options.publish && profiles.exit_status <= kExitFailed;
  for (Row& row : profiles.rows) {
    const absl::Status published = publish ? PublishProfile(options, &row) : absl::OkStatus();
    if (published.ok()) continue;
    PrintMessage(published.message(), "\nseedbed: to try again: seedbed profile --publish ",
                 Printable(ShellQuote(DirName(row.path))));
    profiles.exit_status = kExitFailed;
  }
  PrintProfiles(options, profiles.rows, earlier);
  return profiles.exit_status;
}

}  // namespace

Subcommand ProfileCommand() {
  return {
      .name = "profile",
      .summary = "profile a short training of each policy in a list",
      .usage = {"--output_dir DIR [flags]", "ROW_OR_RUN... [--publish] [--compare ROW_OR_DIR]"},
      .description =
          R"(Runs the policies one at a time, and writes and prints a profiling_row.json for each. Given rows
or their folders, it runs nothing, and publishes or compares those. Given a RUN, it takes that
run's rows, and first writes those that a resume or a closed terminal left unwritten.

  seedbed profile --policies act diffusion --output_dir profiles --compare profiles
  seedbed profile --publish profiles/act/20260102T030405Z__act
)",
      .handler = Handle(ProfileFlags, ProfileMain),
  };
}

}  // namespace seedbed
