#include "worker/workspace/delivery.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/archive.h"
#include "common/os/files.h"
#include "common/run/warnings.h"
#include "worker/trainer/checkpoints.h"

namespace seedbed {
namespace {

// Up to this size a file is checked each time for having been rewritten; above, only at the end.
constexpr int64_t kMostVerifiedBytes = 4 << 20;
// A checkpoint must look the same before and after this long.
constexpr std::chrono::milliseconds kRestTime(50);
// Looking at the files gets one part in this many of the time.
constexpr int kLookShare = 20;

// Whether `glob` matches `path` or a folder above it. With no `/`, it may match at any depth.
bool MatchesGlob(absl::string_view glob, const std::string& path) {
  const std::string pattern(absl::StripSuffix(absl::StripPrefix(glob, "./"), "/"));
  for (size_t at = 0; fnmatch(pattern.c_str(), &path[at], FNM_PATHNAME | FNM_LEADING_DIR) != 0;) {
    at = path.find('/', at) + 1;
    if (at == 0 || absl::StrContains(pattern, '/')) return false;
  }
  return true;
}

// `path` is from the task's folder.
bool NamesLogOrMetrics(const std::string& path) {
  // Home must not have a checkpoint's notes before its weights.
  if (absl::StrContains(DirName(path), "checkpoint") || absl::StrContains(path, "ckpt"))
    return false;
  const auto ends_in = [&](const char* ending) { return absl::EndsWith(path, ending); };
  return std::ranges::any_of(std::array{".csv", ".json", ".jsonl", ".log", ".ndjson", ".tsv",
                                        ".txt", ".wandb", "evaluations.npz"},
                             ends_in) ||
         absl::StrContains(path, "tfevents") || absl::StrContains(path, "metrics/");
}

}  // namespace

Delivery::Delivery(const Mirror& mirror, Inventory baseline, HomeClient& home, std::string worker,
                   OnProgress on_progress)
    : mirror_(mirror),
      home_(home),
      worker_(std::move(worker)),
      on_progress_(std::move(on_progress)),
      untouched_(baseline),
      ours_(std::move(baseline)) {}

absl::Status Delivery::SendNews() { return Checked(TrySendNews()); }

absl::Status Delivery::SendRest(pb::AttemptReport* end) { return Checked(TrySendRest(end)); }

absl::Status Delivery::Checked(absl::Status status) {
  if (!status.ok()) held_.reset();
  return status;
}

absl::Status Delivery::TrySendNews() {
  ASSIGN_OR_RETURN(Inventory here, Look());
  RETURN_IF_ERROR(Connect(here));
  RETURN_IF_ERROR(SendGrowth(here, /*verify=*/false));
  ASSIGN_OR_RETURN(const Inventory checkpoint, FindNewCheckpoint());
  if (checkpoint.empty()) return absl::OkStatus();
  // A seed that goes on from this checkpoint must find the metrics that led up to it.
  ASSIGN_OR_RETURN(here, Look());
  RETURN_IF_ERROR(SendGrowth(here, /*verify=*/false));
  return Commit(checkpoint, here, "sending a checkpoint home", {});
}

absl::Status Delivery::TrySendRest(pb::AttemptReport* end) {
  const pb::Launch& launch = mirror_.launch();
  std::vector<std::string> left_out;
  ASSIGN_OR_RETURN(Inventory here, Look(&left_out));
  RETURN_IF_ERROR(Connect(here));
  RETURN_IF_ERROR(SendGrowth(here, /*verify=*/true));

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
  return Commit(here, here, "sending its files home", std::move(last));
}

absl::StatusOr<Inventory> Delivery::Look(std::vector<std::string>* left_out) {
  const Territory& files = mirror_.files();
  const auto is_left = [&](const std::string& path) {
    return path != files.folder && LiesIn(path, files.folder) &&
           std::ranges::any_of(mirror_.launch().shipping().leave(), [&](const std::string& glob) {
             return MatchesGlob(glob, path.substr(files.folder.size() + 1));
           });
  };
  const int64_t start_ms = SteadyMs();
  ASSIGN_OR_RETURN(Inventory here, files.Survey(left_out));
  // What came from home is not to be taken for removed.
  std::erase_if(here, [&](const auto& it) {
    if (is_left(it.first)) ours_.erase(it.first);
    return is_left(it.first);
  });
  if (left_out != nullptr) std::erase_if(*left_out, is_left);
  pause_ms_ = std::max(kPauseMs, kLookShare * (SteadyMs() - start_ms));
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

bool Delivery::Grows(const pb::Entry& entry) const {
  if (entry.kind() != pb::Entry::KIND_FILE) return false;
  const std::string& folder = mirror_.files().folder;
  if (!LiesIn(entry.path(), folder)) return true;
  const std::string path = RelativePath(entry.path(), folder);
  const std::string& pattern = mirror_.launch().checkpoint_pattern();
  return NamesLogOrMetrics(path) && (pattern.empty() || !MatchesGlob(pattern, path));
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

absl::Status Delivery::SendGrowth(const Inventory& here, bool verify) {
  Sender sender(std::bind_front(&Delivery::Ship, this));
  for (const auto& [path, entry] : here) {
    // At the end, a file of which home has nothing is only one of the rest.
    const bool due = verify ? held_->contains(path) && !IsAsFetched(entry) : IsNews(entry);
    if (due && Grows(entry)) RETURN_IF_ERROR(SendGrowthOf(entry, verify, sender));
  }
  return sender.Flush();
}

absl::Status Delivery::SendGrowthOf(const pb::Entry& entry, bool verify, Sender& sender) {
  const std::string& path = entry.path();
  const absl::StatusOr<Fd> file =
      OpenFile(JoinPath(mirror_.files().root, path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return absl::OkStatus();
  RETURN_IF_ERROR(file.status());
  const bool is_new = !held_->contains(path);
  pb::Entry& held = (*held_)[path];
  bool continues = is_new || (held.has_checksum() && held.bytes() <= entry.bytes());
  if (continues && (verify || held.bytes() <= kMostVerifiedBytes)) {
    ASSIGN_OR_RETURN(const uint32_t start, ChecksumOfStart(*file, held.bytes(), path));
    continues = start == held.checksum();
  }
  if (continues && IsSameEntry(entry, held)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const uint32_t checksum,
                   continues ? sender.SendFrom(*file, entry, pb::Piece::WAY_APPENDED, held.bytes(),
                                               held.checksum())
                             : sender.SendFrom(*file, entry, pb::Piece::WAY_AT_ONCE, 0, 0));
  held = ours_[path] = entry;
  held.set_checksum(checksum);
  untouched_.erase(path);
  return absl::OkStatus();
}

absl::StatusOr<Inventory> Delivery::FindNewCheckpoint() {
  const Territory& files = mirror_.files();
  const auto find = [&] {
    return FindCheckpoint(JoinPath(files.root, files.folder),
                          mirror_.launch().checkpoint_pattern());
  };
  const std::optional<Checkpoint> found = find();
  if (!found) return Inventory();
  // It may be a link to the latest of several.
  const std::string named = RelativePath(found->path, files.root);
  const std::string real = RelativePath(RealPath(found->path), RealPath(files.root));
  const auto look = [&]() -> absl::StatusOr<Inventory> {
    ASSIGN_OR_RETURN(Inventory entries, Look());
    std::erase_if(entries, [&](const auto& it) {
      const std::string& path = it.first;
      return !(LiesIn(path, real) || LiesIn(named, path)) || !IsNews(it.second);
    });
    return entries;
  };
  ASSIGN_OR_RETURN(const Inventory before, look());
  if (before.empty() || find() != found) return Inventory();
  std::this_thread::sleep_for(kRestTime);
  ASSIGN_OR_RETURN(const Inventory after, look());
  const auto entries = [](const Inventory& all) { return std::views::values(all); };
  return std::ranges::equal(entries(before), entries(after), IsSameEntry) ? after : Inventory();
}

absl::Status Delivery::Commit(const Inventory& batch, const Inventory& here, const char* doing,
                              pb::Delivery last) {
  std::vector<pb::Entry> changes;
  int64_t total_bytes = 0;
  for (const auto& [path, entry] : batch) {
    if (IsNews(entry)) total_bytes += changes.emplace_back(entry).bytes();
  }
  // Backwards, so that a folder is empty when its turn comes.
  for (auto it = ours_.rbegin(); it != ours_.rend(); ++it) {
    const std::string& path = it->first;
    if (here.contains(path) || path == mirror_.files().folder ||
        !LiesIn(path, mirror_.files().folder))
      continue;
    pb::Entry& removed = changes.emplace_back();
    removed.set_path(path);
    removed.set_kind(pb::Entry::KIND_ABSENT);
  }

  int64_t growth_at_ms = SteadyMs() + pause_ms_;
  Sender sender([&](pb::Parcel& parcel) -> absl::Status {
    RETURN_IF_ERROR(Ship(parcel));
    on_progress_(doing, sender.done_bytes(), total_bytes);
    if (last.has_end() || SteadyMs() < growth_at_ms) return absl::OkStatus();
    // The logs do not wait behind a checkpoint.
    ASSIGN_OR_RETURN(const Inventory now, Look());
    growth_at_ms = SteadyMs() + pause_ms_;
    return SendGrowth(now, /*verify=*/false);
  });
  for (const pb::Entry& entry : changes) {
    const absl::Status sent =
        sender.Stage(entry, JoinPath(mirror_.files().root, entry.path()), staged_);
    if (absl::IsOutOfRange(sent)) {
      pb::Delivery discard;
      discard.set_discard(true);
      home_.Deliver(discard).IgnoreError();
    }
    RETURN_IF_ERROR(sent);
    // Even if the commit's answer is lost.
    if (entry.kind() != pb::Entry::KIND_ABSENT) ours_[entry.path()] = entry;
  }
  RETURN_IF_ERROR(sender.Flush());
  last.set_commit(true);
  RETURN_IF_ERROR(home_.Deliver(last));

  staged_.clear();
  for (const pb::Entry& entry : changes) {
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
