#include "worker/workspace/mirror.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"
#include "common/rundir/run_writer.h"

namespace seedbed {
namespace {

struct Move {
  std::string from;
  std::string to;
};

bool ContinuesName(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || (c & 0x80) != 0;
}

// Applies the first of `moves` that fits, wherever a whole path starts in `text`.
void MovePaths(std::span<const Move> moves, std::string* text) {
  for (size_t at = text->find('/'); at != std::string::npos; at = text->find('/', at + 1)) {
    if (at > 0 && (ContinuesName((*text)[at - 1]) || (*text)[at - 1] == '}')) continue;
    const absl::string_view rest = absl::string_view(*text).substr(at);
    const auto move = std::ranges::find_if(moves, [&](const Move& it) {
      return it.from.size() > 1 && absl::StartsWith(rest, it.from) &&
             (rest.size() == it.from.size() || !ContinuesName(rest[it.from.size()]));
    });
    if (move == moves.end()) continue;
    text->replace(at, move->from.size(), move->to);
    at += move->to.size() - 1;
  }
}

}  // namespace

void PointAtMirror(const std::string& runs_dir, pb::Launch* launch) {
  launch->set_home_dir(launch->run_dir());
  launch->set_checkpoint_pattern(launch->command().checkpoint_pattern());
  launch->set_run_dir(
      JoinPath(runs_dir, absl::StrCat(launch->key().run_id(), ".", launch->key().generation())));
  launch->set_working_dir(SnapshotDir(launch->run_dir()));
  // Nobody else can see its lease, so its trainer is never frozen for the want of one.
  launch->clear_lease_interval_ms();
  const Move moves[] = {{launch->home_dir(), EscapePlaceholders(launch->run_dir())},
                        {launch->snapshot().source(), EscapePlaceholders(launch->working_dir())}};
  pb::Command& command = *launch->mutable_command();
  for (auto* words :
       {command.mutable_args(), command.mutable_resume_args(), command.mutable_env()}) {
    for (std::string& word : *words) MovePaths(moves, &word);
  }
  // Its files would otherwise lie in the snapshot, and never come home.
  command.add_default_env("WANDB_DIR={dir}");
  MovePaths(moves, command.mutable_config());
  MovePaths(moves, command.mutable_chdir());
}

void PointAtHome(const pb::Launch& launch, pb::AttemptReport* report) {
  const Move as_bytes[] = {{launch.run_dir(), launch.home_dir()}};
  MovePaths(as_bytes, report->mutable_attempt()->mutable_checkpoint());
  const Move as_text[] = {
      {ValidUtf8(LogsDir(launch.run_dir())), ValidUtf8(LogsDir(launch.home_dir()))}};
  MovePaths(as_text, report->mutable_attempt()->mutable_reason());
}

Mirror::Mirror(const pb::Launch& launch)
    : launch_(launch), files_(Territory::OfPart(TaskPlace(launch), launch.key().node_rank())) {}

absl::Status Mirror::Reset() const {
  RETURN_IF_ERROR(MakeDirectories(DirName(launch_.run_dir()), 0700));
  RETURN_IF_ERROR(RunWriter(launch_.run_dir()).Mark(launch_.key().run_id()));
  RETURN_IF_ERROR(MakeDirectories(LogsDir(launch_.run_dir())));
  RETURN_IF_ERROR(MakeDirectories(LogsDir(TaskPlace(launch_).VariantDir())));
  return RemoveFiles();
}

absl::Status Mirror::SaveBaseline() const {
  ASSIGN_OR_RETURN(const Inventory found, files_.Survey());
  pb::Listing listing;
  for (const auto& [path, entry] : found) *listing.add_entries() = entry;
  return WriteFileAtomically(BaselinePath(), listing.SerializeAsString());
}

absl::StatusOr<Inventory> Mirror::LoadBaseline() const {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(BaselinePath()));
  pb::Listing listing;
  if (!listing.ParseFromString(bytes)) return absl::DataLossError(BaselinePath() + " is damaged");
  Inventory baseline;
  for (const pb::Entry& entry : listing.entries()) baseline[entry.path()] = entry;
  return baseline;
}

void Mirror::Remove() const {
  // First, so that a successor never takes what is left for the whole.
  RemoveTree(BaselinePath()).IgnoreError();
  RemoveTree(IncomingDir(launch_.run_dir(), launch_.key())).IgnoreError();
  RemoveFiles().IgnoreError();
}

std::string Mirror::BaselinePath() const {
  return JoinPath(launch_.run_dir(), kPrivateFolder, KeyName(launch_.key()) + ".baseline");
}

absl::Status Mirror::RemoveFiles() const {
  for (const std::string& file : files_.files)
    RETURN_IF_ERROR(RemoveTree(JoinPath(files_.root, file)));
  return RemoveTree(JoinPath(files_.root, files_.folder));
}

}  // namespace seedbed
