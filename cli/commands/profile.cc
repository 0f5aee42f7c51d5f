// `seedbed profile`: a short profiled training of each policy in a list, and a row for each.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/client/run_lookup.h"
#include "cli/experiments/hub/upload.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/compare.h"
#include "cli/experiments/profile/profiles.h"
#include "cli/experiments/profile/row.h"
#include "cli/experiments/python.h"
#include "cli/flags/subcommand.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/salvage.h"
#include "coordinator/plan/paths.h"

namespace seedbed {
namespace {

using profile::Profiles;
using profile::Row;

// clang-format off
FlagTable ProfileFlags() {
  return FlagTable{
      {"spec-file", "FILE", "JSON: each policy's steps and train_args (default profiling/model_profiling_specs.json)"},
      {"policies", "NAME", "which of them to run (default: all)", {}, true, true},
      {"output-dir", "DIR", "each profile goes into DIR/POLICY/ID"},
      {"trainer", "'COMMAND'", "(default 'uv run lerobot-train')"},
      {"profile-mode", "MODE", "summary or trace (default)"},
      {"git-commit", "COMMIT", "for the row (default HEAD)"},
      {"git-ref", "REF", "for the row"},
      {"pr-number", "N", "for the row, which is then published as a pull request"},
      {"compare", "ROW_OR_DIR", "show the change from an earlier row, or the latest in a directory"},
      {"publish", "", "upload each row and its artifacts to the Hugging Face Hub"},
      {"hub-org", "ORG", "(default lerobot)"},
      {"results-repo", "NAME", "or ORG/NAME (default model-profiling-history)"},
      {"python", "PROGRAM", "the Python that has huggingface_hub (default python)"},
      {"json", "", "print the rows and comparisons as one JSON document"},
  } + TrialFlags();
}
// clang-format on

bool NamesRun(const std::string& word) {
  return Exists(word) ? Exists(SpecPath(word)) : word.find_first_of("/.") == std::string::npos;
}

// Also writes the rows that nobody was there to write: after a resume, or a closed terminal.
absl::Status AddRowsOfRun(const Args& args, const std::string& run, Profiles* profiles) {
  ASSIGN_OR_RETURN(const std::string dir, FindRunDirectory(args, run));
  ASSIGN_OR_RETURN(const SavedRun saved, LoadCurrentRun(dir));
  if (!WasMadeBy("profile", saved.spec))
    return Invalid(dir, " is not a profile; see seedbed report");
  for (const pb::Task& task : saved.record.tasks()) {
    if (TrialHasEnded(task)) profiles->AddRowOf(DirName(DirName(dir)), task);
  }
  if (!HasEnded(saved.record.state())) PrintWarning("the run has not ended");
  PrintHowToFinish("profile", saved.record);
  if (saved.record.state() != pb::STATE_SUCCEEDED) profiles->exit_status = kExitFailed;
  return absl::OkStatus();
}

absl::StatusOr<Profiles> LoadProfiles(const Args& args) {
  RETURN_IF_ERROR(RefuseFlagsForRunning(
      args, ProfileFlags(), {"compare", "publish", "hub-org", "results-repo", "python", "json"}));
  Profiles profiles;
  for (const std::string& path : args.positional()) {
    if (NamesRun(path)) {
      RETURN_IF_ERROR(AddRowsOfRun(args, path, &profiles));
      continue;
    }
    ASSIGN_OR_RETURN(profiles.rows.emplace_back(), profile::LoadRow(path));
    if (args.Has("publish")) RETURN_IF_ERROR(profile::CheckHasArtifacts(profiles.rows.back()));
  }
  return profiles;
}

// A row goes to the repository that it was made for, unless the flags name one.
absl::Status PublishProfile(const Args& args, Row* row) {
  const std::string own = hub::RepoOfFileUrl(row->json["artifact_urls"]["row"].as_string());
  ASSIGN_OR_RETURN(
      const std::string repo,
      profile::ReadResultsRepo(args, hub::CheckRepo(own).ok() ? own : profile::kDefaultRepo));
  PrintNote(absl::StrCat("seedbed: uploading ", row->id(), " to ", repo, "\n"));
  return profile::PublishRow(UsersPython(args), repo, row);
}

void PrintProfiles(const Args& args, const std::vector<Row>& rows,
                   const std::vector<Row>& earlier) {
  Json::Array documents;
  Json::Array comparisons;
  std::string text;
  std::string tables;
  for (const Row& row : rows) {
    documents.push_back(row.json);
    absl::StrAppend(&text, row.json.Dump({.pretty = true}), "\n");
    if (const std::optional<profile::Comparison> comparison = profile::Compare(row, earlier)) {
      comparisons.push_back(comparison->ToJson());
      absl::StrAppend(&tables, "\n", comparison->ToText());
    } else if (args.Has("compare")) {
      PrintWarning(absl::StrCat("--compare has no earlier row of ", row.policy()));
    }
  }
  const Json document = Json::Object{{"rows", documents}, {"comparisons", comparisons}};
  PrintResult(args.Has("json") ? document.Dump({.pretty = true}) + "\n" : text + tables);
}

absl::StatusOr<int> ProfileMain(const Args& args) {
  if (!args.rest().empty()) return Invalid("give the command as --trainer '...', not after --");
  std::vector<Row> earlier;
  if (args.Has("compare")) {
    auto found = profile::LoadEarlierRows(plan::ExpandHome(args.Get("compare")));
    RETURN_IF_ERROR(Annotate(found.status(), "--compare"));
    earlier = *std::move(found);
  }
  ASSIGN_OR_RETURN(Profiles profiles,
                   args.positional().empty() ? profile::RunProfiles(args) : LoadProfiles(args));
  if (args.Has("dry-run")) return 0;

  // Uploads wait until now, so that they disturb no timing. None follows a signal.
  const bool publish = args.Has("publish") && profiles.exit_status <= kExitFailed;
  for (Row& row : profiles.rows) {
    const absl::Status published = publish ? PublishProfile(args, &row) : absl::OkStatus();
    if (published.ok()) continue;
    PrintNote(absl::StrCat("seedbed: ", published.message(),
                           "\nseedbed: to try again: seedbed profile --publish ",
                           Printable(ShellQuote(DirName(row.path))), "\n"));
    profiles.exit_status = kExitFailed;
  }
  PrintProfiles(args, profiles.rows, earlier);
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
      .flags = ProfileFlags(),
      .run = ProfileMain,
  };
}

}  // namespace seedbed
