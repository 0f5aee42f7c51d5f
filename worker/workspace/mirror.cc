#include "worker/workspace/mirror.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"
#include "common/rundir/run_writer.h"
#include "worker/trainer/checkpoints.h"
#include "worker/workspace/housekeeping.h"

namespace seedbed {
namespace {

struct Move {
  std::string from;
  std::string to;
};

constexpr char kBaseline[] = ".baseline";
constexpr char kSent[] = ".sent";
constexpr char kCopies[] = ".copies";

bool ContinuesName(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("_-.+@~", c) || (c & 0x80) != 0;
}

// Applies the first of `moves` that fits, wherever a whole path starts in `text`.
void MovePaths(std::span<const Move> moves, std::string* text) {
  for (size_t at = text->find('/'); at != std::string::npos; at = text->find('/', at + 1)) {
    const char before = at > 0 ? (*text)[at - 1] : ' ';
    // `@/path` names a file of arguments.
    if ((ContinuesName(before) && before != '@') || before == '}') continue;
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
  // The same for each generation, since trainers save paths in their checkpoints.
  launch->set_run_dir(JoinPath(runs_dir, launch->key().run_id()));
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
  const Move in_scripts[] = {{launch->home_dir(), launch->run_dir()},
                             {launch->snapshot().source(), launch->working_dir()}};
  MovePaths(in_scripts, launch->mutable_setup());
  MovePaths(in_scripts, launch->mutable_activate());
}

void PointAtHome(const pb::Launch& launch, pb::AttemptReport* report) {
  report->mutable_attempt()->set_workspace_dir(TaskPlace(launch).Dir());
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
  return WriteFileAtomically(PrivatePath(kBaseline), listing.SerializeAsString());
}

absl::StatusOr<Inventory> Mirror::LoadBaseline() const {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(PrivatePath(kBaseline)));
  pb::Listing listing;
  if (!listing.ParseFromString(bytes))
    return absl::DataLossError(PrivatePath(kBaseline) + " is damaged");
  Inventory baseline;
  for (const pb::Entry& entry : listing.entries()) baseline[entry.path()] = entry;
  return baseline;
}

absl::Status Mirror::CheckIntact() const {
  absl::Status opened = OpenFile(PrivatePath(kBaseline), O_RDONLY).status();
  if (!absl::IsNotFound(opened)) return opened;
  return absl::AbortedError("its files were deleted from the workspace on " + HostName());
}

void Mirror::NoteSent(const std::string& path) const {
  const absl::StatusOr<Fd> list = OpenFile(PrivatePath(kSent), O_WRONLY | O_CREAT | O_APPEND);
  if (list.ok()) WriteAll(list->get(), path + '\0', "").IgnoreError();
}

std::set<std::string> Mirror::LoadSent() const {
  return absl::StrSplit(ReadFile(PrivatePath(kSent)).value_or(""), '\0', absl::SkipEmpty());
}

std::optional<std::string> Mirror::NewestCheckpoint() const {
  const std::string dir = JoinPath(files_.root, files_.folder);
  const std::optional<Checkpoint> found = FindCheckpoint(dir, launch_.checkpoint_pattern());
  return found ? std::optional(RelativePath(found->path, dir)) : std::nullopt;
}

std::optional<std::string> Mirror::CopyAside(const std::vector<pb::Entry>& entries) const {
  namespace fs = std::filesystem;
  std::error_code error;
  uintmax_t bytes = 0;
  for (const pb::Entry& entry : entries) bytes += entry.bytes();
  // The trainer's next save needs as much again.
  if (fs::space(files_.root, error).available / 3 < bytes) return std::nullopt;
  for (const pb::Entry& entry : entries) {
    if (entry.kind() != pb::Entry::KIND_FILE) continue;
    const std::string from = JoinPath(files_.root, entry.path());
    const std::string to = JoinPath(PrivatePath(kCopies), entry.path());
    if (!MakeDirectories(DirName(to)).ok() ||
        !fs::copy_file(from, to, fs::copy_options::overwrite_existing, error)) {
      return std::nullopt;
    }
    // Only now, so that the copy of a file that has changed meanwhile does not fit its entry.
    fs::last_write_time(to, fs::last_write_time(from, error), error);
  }
  return PrivatePath(kCopies);
}

void Mirror::RemoveCopies() const { RemoveTree(PrivatePath(kCopies)).IgnoreError(); }

absl::StatusOr<std::string> Mirror::Rescue(const std::string& dir) const {
  RETURN_IF_ERROR(MakeDirectories(dir, 0700));
  std::string path = JoinPath(dir, KeyName(launch_.key()));
  if (rename(JoinPath(files_.root, files_.folder).c_str(), path.c_str()) != 0) {
    return ErrnoError("create", path);
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return path;
}

void Mirror::Remove() const {
  // The baseline goes first, so that a successor never takes what is left for the whole.
  for (const char* suffix : {kBaseline, kSent, kCopies})
    RemoveTree(PrivatePath(suffix)).IgnoreError();
  RemoveTree(IncomingDir(launch_.run_dir(), launch_.key())).IgnoreError();
  RemoveFiles().IgnoreError();
}

std::string Mirror::PrivatePath(const char* suffix) const {
  return JoinPath(launch_.run_dir(), kPrivateFolder, KeyName(launch_.key()) + suffix);
}

absl::Status Mirror::RemoveFiles() const {
  for (const std::string& file : files_.files)
    RETURN_IF_ERROR(RemoveTree(JoinPath(files_.root, file)));
  return RemoveSeedsFiles(JoinPath(files_.root, files_.folder));
}

}  // namespace seedbed
