#include "worker/workspace/fetching.h"

#include <unistd.h>

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/transfer/receiver.h"
#include "worker/workspace/housekeeping.h"

namespace seedbed {
namespace {

std::string LackingListPath(const pb::Launch& launch) { return launch.working_dir() + ".lacking"; }

// A resume may have a new snapshot, and other --send or --remote-data.
std::string GenerationPath(const pb::Launch& launch) {
  return launch.working_dir() + ".generation";
}

absl::Status FetchInto(const Territory& territory, const std::string& staging_dir,
                       pb::FetchRequest request, HomeClient& home, const char* doing,
                       const OnProgress& on_progress) {
  ASSIGN_OR_RETURN(Receiver receiver, Receiver::Open(territory, staging_dir));
  *request.mutable_staged() = receiver.Staged();
  int64_t whole_files_bytes = 0;
  RETURN_IF_ERROR(home.Fetch(std::move(request), [&](const pb::Parcel& parcel) {
    int64_t done_bytes = 0;
    for (const pb::Piece& piece : parcel.pieces()) {
      done_bytes = whole_files_bytes + piece.offset() + std::ssize(piece.data());
      if (piece.entry().has_checksum()) whole_files_bytes = done_bytes;
    }
    on_progress(doing, done_bytes, parcel.total_bytes());
    return receiver.Take(parcel);
  }));
  return receiver.Commit();
}

absl::StatusOr<std::string> FindRemoteData(absl::string_view given) {
  std::string path = JoinPath(GetEnv("HOME").value_or("/"), absl::StripPrefix(given, "~/"));
  if (Exists(path)) return path;
  return Invalid(HostName(), " has no ", path, "; copy the data there, or change --remote-data");
}

absl::Status MakeLink(const std::string& target, const std::string& path) {
  RETURN_IF_ERROR(RemoveTree(path));
  return symlink(target.c_str(), path.c_str()) == 0 ? absl::OkStatus()
                                                    : ErrnoError("make the link", path);
}

// A link that would lead nowhere here is left out, so that a seed can make a folder of its name.
absl::Status MakeLinks(const pb::Launch& launch, const pb::Listing& code,
                       const std::string& draft) {
  const std::string& remote_data = launch.shipping().remote_data();
  std::string lacking;
  for (const pb::Entry& link : code.entries()) {
    const bool is_data = link.path() == "data";
    if (link.kind() != pb::Entry::KIND_LINK || (is_data && !remote_data.empty())) continue;
    const std::string path = JoinPath(draft, link.path());
    if (!link.target().starts_with('/') || Exists(link.target())) {
      RETURN_IF_ERROR(MakeLink(link.target(), path));
    } else if (is_data && !code.has_data()) {
      RETURN_IF_ERROR(MakeDirectories(path));
    } else {
      lacking += link.path() + '\0';
    }
  }
  if (!remote_data.empty()) {
    ASSIGN_OR_RETURN(const std::string data, FindRemoteData(remote_data));
    RETURN_IF_ERROR(MakeLink(data, JoinPath(draft, "data")));
  }
  return WriteFileAtomically(LackingListPath(launch), lacking);
}

}  // namespace

absl::Status FetchCode(const pb::Launch& launch, const CodeCache& cache, HomeClient& home,
                       const OnProgress& on_progress) {
  const std::string generation = absl::StrCat(launch.key().generation());
  if (IsDirectory(launch.working_dir()) &&
      ReadFile(GenerationPath(launch)).value_or("") == generation) {
    return absl::OkStatus();
  }
  const std::string draft = launch.working_dir() + ".draft";
  const std::string staging_dir = launch.working_dir() + ".incoming";
  ASSIGN_OR_RETURN(const pb::Listing code, home.ListCode());
  RETURN_IF_ERROR(RemoveTree(draft));
  RETURN_IF_ERROR(MakeDirectories(draft));
  pb::FetchRequest missing;
  for (int at = 0; at < code.entries_size(); ++at) {
    const pb::Entry& entry = code.entries(at);
    const std::string path = JoinPath(draft, entry.path());
    if (entry.kind() == pb::Entry::KIND_FOLDER) RETURN_IF_ERROR(MakeDirectories(path));
    if (entry.kind() == pb::Entry::KIND_FILE && !cache.CopyOut(entry, path)) missing.add_code(at);
  }
  RETURN_IF_ERROR(MakeLinks(launch, code, draft));
  if (!missing.code().empty()) {
    RETURN_IF_ERROR(
        FetchInto({draft}, staging_dir, missing, home, "fetching the code", on_progress));
    for (const int at : missing.code()) {
      const std::string path = JoinPath(draft, code.entries(at).path());
      if (!Exists(path)) return ChangedOnItsWay("the code");
      cache.Keep(code.entries(at), path);
    }
    cache.Trim();
  }
  RETURN_IF_ERROR(RemoveSeedsFiles(launch.working_dir()));
  RETURN_IF_ERROR(WriteFileAtomically(GenerationPath(launch), generation));
  if (rename(draft.c_str(), launch.working_dir().c_str()) == 0) return absl::OkStatus();
  return ErrnoError("create", launch.working_dir());
}

std::vector<std::string> LackingInSnapshot(const pb::Launch& launch) {
  return absl::StrSplit(ReadFile(LackingListPath(launch)).value_or(""), '\0', absl::SkipEmpty());
}

absl::Status FetchPart(const Mirror& mirror, HomeClient& home, const OnProgress& on_progress) {
  const pb::Launch& launch = mirror.launch();
  RETURN_IF_ERROR(FetchInto(mirror.files(), IncomingDir(launch.run_dir(), launch.key()), {}, home,
                            "fetching its earlier files", on_progress));
  return mirror.SaveBaseline();
}

}  // namespace seedbed
