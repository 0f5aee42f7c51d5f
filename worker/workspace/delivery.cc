#include "worker/workspace/delivery.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/archive.h"
#include "common/os/files.h"
#include "common/run/warnings.h"

namespace seedbed {
namespace {

// Up to this size a file is checked each time for having been rewritten; above, only at the end.
constexpr int64_t kMostVerifiedBytes = 4 << 20;
// Between looks at a checkpoint that is saved so often that it never rests for a whole pause.
constexpr int64_t kHurriedPauseMs = 30;
// Looking at the files gets one part in this many of the time.
constexpr int kLookShare = 20;

}  // namespace

Delivery::Delivery(const Mirror& mirror, Inventory baseline, HomeClient& home, std::string worker,
                   OnProgress on_progress)
    : mirror_(mirror),
      home_(home),
      worker_(std::move(worker)),
      on_progress_(std::move(on_progress)),
      untouched_(std::move(baseline)),
      ours_(mirror.LoadSent()) {
  for (const auto& [path, entry] : untouched_) ours_.insert(path);
}

absl::Status Delivery::SendNews() { return ForgetHomeIfFailed(TrySendNews()); }

absl::Status Delivery::SendRest(pb::AttemptReport* end) {
  return ForgetHomeIfFailed(TrySendRest(end));
}

absl::Status Delivery::ForgetHomeIfFailed(absl::Status status) {
  if (!status.ok()) held_.reset();
  return status;
}

absl::Status Delivery::TrySendNews() {
  const std::optional<std::string> checkpoint = mirror_.NewestCheckpoint();
  ASSIGN_OR_RETURN(const Inventory here, Look());
  RETURN_IF_ERROR(Connect(here));
  // First, since a seed that goes on from a checkpoint must find the metrics that led up to it.
  RETURN_IF_ERROR(SendGrowth(here, Check::kIfSmall));
  const Inventory state = PickState(here, checkpoint);
  return state.empty() ? absl::OkStatus() : SendState(state, here);
}

absl::Status Delivery::TrySendRest(pb::AttemptReport* end) {
  const pb::Launch& launch = mirror_.launch();
  std::vector<std::string> left_out;
  ASSIGN_OR_RETURN(Inventory here, Look(&left_out));
  // Not sooner, since many a trainer begins by removing its folder and making it again.
  if (!here.contains(mirror_.files().folder) && end->attempt().started_at_ms() != 0) {
    return absl::AbortedError("its folder was deleted from the workspace");
  }
  RETURN_IF_ERROR(Connect(here));
  RETURN_IF_ERROR(SendGrowth(here, Check::kAll));

  const std::string setup_log = SetupLogPath(launch.run_dir(), worker_);
  if (struct stat info; stat(setup_log.c_str(), &info) == 0) {
    const std::string path = RelativePath(setup_log, launch.run_dir());
    here[path] = EntryOf(path, info);
  }
  if (!left_out.empty()) {
    for (std::string& path : left_out) path = RelativePath(path, mirror_.files().folder);
    AddWarning(Printable(absl::StrCat(ListSome(left_out, 3), " did not come home: only files, ",
                                      "folders and links that stay in the seed's folder do")),
               end->mutable_attempt()->mutable_warnings());
  }
  pb::Delivery last;
  *last.mutable_end() = *end;
  if (const auto packages = CodeArchive(launch.run_dir()).LoadPackages(end->attempt().packages());
      packages.ok()) {
    last.set_packages(packages->Dump());
  }
  return Commit(MakeBatch(here, here), "sending its files home", std::move(last));
}

absl::StatusOr<Inventory> Delivery::Look(std::vector<std::string>* left_out) {
  const auto is_left = [&](const std::string& path) {
    const std::string inside = Inside(path);
    return !inside.empty() && StaysBehind(mirror_.launch(), inside);
  };
  const int64_t start_ms = SteadyMs();
  ASSIGN_OR_RETURN(Inventory here, mirror_.files().Survey(left_out));
  RETURN_IF_ERROR(mirror_.CheckIntact());
  // What came from home is not to be taken for removed.
  std::erase_if(here, [&](const auto& it) {
    if (is_left(it.first)) ours_.erase(it.first);
    return is_left(it.first);
  });
  if (left_out != nullptr) std::erase_if(*left_out, is_left);
  const int64_t least_ms = rest_watch_.IsOverdue(start_ms) ? kHurriedPauseMs : kPauseMs;
  pause_ms_ = std::max(least_ms, kLookShare * (SteadyMs() - start_ms));
  return here;
}

absl::Status Delivery::Connect(const Inventory& here) {
  if (held_) return absl::OkStatus();
  pb::Delivery first;
  for (const auto& [path, entry] : here) {
    if (Grows(entry)) first.add_growing(path);
  }
  ASSIGN_OR_RETURN(pb::Listing listing, home_.BeginDelivery(std::move(first)));
  held_.emplace();
  for (const pb::Entry& entry : listing.entries()) (*held_)[entry.path()] = entry;
  staged_ = listing.staged();
  return absl::OkStatus();
}

std::string Delivery::Inside(const std::string& path) const {
  const std::string& folder = mirror_.files().folder;
  return path != folder && LiesIn(path, folder) ? path.substr(folder.size() + 1) : "";
}

bool Delivery::Grows(const pb::Entry& entry) const {
  const std::string inside = Inside(entry.path());
  return entry.kind() == pb::Entry::KIND_FILE &&
         (inside.empty() || GoesAsItGrows(mirror_.launch(), inside));
}

bool Delivery::IsAsFetched(const pb::Entry& entry) const {
  const auto fetched = untouched_.find(entry.path());
  return fetched != untouched_.end() && IsSameEntry(entry, fetched->second) &&
         held_->contains(entry.path());
}

bool Delivery::IsNews(const pb::Entry& entry) const {
  const auto held = held_->find(entry.path());
  return (held == held_->end() || !IsSameEntry(entry, held->second)) && !IsAsFetched(entry);
}

// Not while home has a file or a link in the place of one of its folders.
bool Delivery::HasRoomAtHome(const std::string& path) const {
  for (std::string above = DirName(path); above != "."; above = DirName(above)) {
    const auto held = held_->find(above);
    if (held != held_->end() && held->second.kind() != pb::Entry::KIND_FOLDER) return false;
  }
  return true;
}

void Delivery::Own(const std::string& path) {
  if (ours_.insert(path).second) mirror_.NoteSent(path);
}

absl::Status Delivery::SendGrowth(const Inventory& here, Check check) {
  Sender sender(std::bind_front(&Delivery::Ship, this));
  for (const auto& [path, entry] : here) {
    // At the end, a file of which home has nothing is only one of the rest.
    const bool due =
        check == Check::kAll ? held_->contains(path) && !IsAsFetched(entry) : IsNews(entry);
    if (due && Grows(entry) && HasRoomAtHome(path)) {
      RETURN_IF_ERROR(SendGrowthOf(entry, check, sender));
    }
  }
  return sender.Flush();
}

absl::Status Delivery::SendGrowthOf(const pb::Entry& entry, Check check, Sender& sender) {
  const std::string& path = entry.path();
  const absl::StatusOr<Fd> file =
      OpenFile(JoinPath(mirror_.files().root, path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return absl::OkStatus();
  RETURN_IF_ERROR(file.status());
  const bool is_new = !held_->contains(path);
  pb::Entry& held = (*held_)[path];
  bool continues = is_new || (held.has_checksum() && held.bytes() <= entry.bytes());
  if (continues && (check == Check::kAll || held.bytes() <= kMostVerifiedBytes)) {
    ASSIGN_OR_RETURN(const uint32_t start, ChecksumOfStart(*file, held.bytes(), path));
    continues = start == held.checksum();
  }
  if (continues && IsSameEntry(entry, held)) return absl::OkStatus();
  Own(path);
  ASSIGN_OR_RETURN(const uint32_t checksum,
                   continues ? sender.SendFrom(*file, entry, pb::Piece::WAY_APPENDED, held.bytes(),
                                               held.checksum())
                             : sender.SendFrom(*file, entry, pb::Piece::WAY_AT_ONCE, 0, 0));
  held = entry;
  held.set_checksum(checksum);
  untouched_.erase(path);
  return absl::OkStatus();
}

Inventory Delivery::PickState(const Inventory& here, const std::optional<std::string>& checkpoint) {
  const Territory& files = mirror_.files();
  // The checkpoint may be a link to the latest of several.
  const std::string named = checkpoint ? JoinPath(files.folder, *checkpoint) : "";
  const std::string real =
      checkpoint ? RelativePath(RealPath(JoinPath(files.root, named)), RealPath(files.root)) : "";
  // A later node has only its own shards, which never look like a whole checkpoint.
  const bool has_shards = mirror_.launch().key().node_rank() > 0;
  if (!has_shards && !here.contains(named)) return {};

  Inventory news = here;
  std::erase_if(news, [&](const auto& it) { return Grows(it.second) || !IsNews(it.second); });
  return rest_watch_.Pick(SteadyMs(), news, [&](const std::string& path) {
    return has_shards ? LiesInCheckpoint(Inside(path)) : LiesIn(path, real) || LiesIn(named, path);
  });
}

absl::Status Delivery::SendState(const Inventory& state, const Inventory& here) {
  Batch batch = MakeBatch(state, here);
  if (sends_copies_) batch.root = mirror_.CopyAside(batch.entries).value_or(batch.root);
  absl::Status sent = Commit(batch, "sending a checkpoint home", {});
  if (sends_copies_) mirror_.RemoveCopies();
  sends_copies_ = sends_copies_ || absl::IsOutOfRange(sent);
  if (sent.ok()) rest_watch_ = {};
  return sent;
}

Delivery::Batch Delivery::MakeBatch(const Inventory& entries, const Inventory& here) const {
  Batch batch = {.root = mirror_.files().root};
  for (const auto& [path, entry] : entries) {
    if (IsNews(entry)) batch.entries.push_back(entry);
  }
  // Backwards, so that a folder is empty when its turn comes.
  for (auto path = ours_.rbegin(); path != ours_.rend(); ++path) {
    if (here.contains(*path) || Inside(*path).empty()) continue;
    pb::Entry& removed = batch.entries.emplace_back();
    removed.set_path(*path);
    removed.set_kind(pb::Entry::KIND_ABSENT);
  }
  return batch;
}

absl::Status Delivery::Commit(const Batch& batch, const char* doing, pb::Delivery last) {
  int64_t total_bytes = 0;
  for (const pb::Entry& entry : batch.entries) total_bytes += entry.bytes();
  int64_t growth_at_ms = SteadyMs() + pause_ms_;
  Sender sender([&](pb::Parcel& parcel) -> absl::Status {
    RETURN_IF_ERROR(Ship(parcel));
    on_progress_(doing, sender.done_bytes(), total_bytes);
    if (last.has_end() || SteadyMs() < growth_at_ms) return absl::OkStatus();
    // The logs do not wait behind a checkpoint.
    ASSIGN_OR_RETURN(const Inventory now, Look());
    growth_at_ms = SteadyMs() + pause_ms_;
    return SendGrowth(now, Check::kIfSmall);
  });
  for (const pb::Entry& entry : batch.entries) {
    const absl::Status sent = sender.Stage(entry, JoinPath(batch.root, entry.path()), staged_);
    if (absl::IsOutOfRange(sent)) {
      pb::Delivery discard;
      discard.set_discard(true);
      home_.Deliver(discard).IgnoreError();
    }
    RETURN_IF_ERROR(sent);
    // Even if the commit's answer is lost. After the last commit the trainer removes nothing.
    if (entry.kind() != pb::Entry::KIND_ABSENT && !last.has_end()) Own(entry.path());
  }
  RETURN_IF_ERROR(sender.Flush());
  // The batch may have been made while the workspace was being deleted.
  RETURN_IF_ERROR(mirror_.CheckIntact());
  last.set_commit(true);
  RETURN_IF_ERROR(home_.Deliver(last));

  staged_.clear();
  for (const pb::Entry& entry : batch.entries) {
    untouched_.erase(entry.path());
    (*held_)[entry.path()] = entry;
    if (entry.kind() != pb::Entry::KIND_ABSENT) continue;
    held_->erase(entry.path());
    ours_.erase(entry.path());
  }
  return absl::OkStatus();
}

absl::Status Delivery::Ship(pb::Parcel& parcel) {
  pb::Delivery delivery;
  delivery.mutable_parcel()->Swap(&parcel);
  return home_.Deliver(delivery);
}

}  // namespace seedbed
