#include "metrics/read/file_finder.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

constexpr int kMaxFolderDepth = 8;
constexpr size_t kMaxFolders = 1'000;
constexpr int kMaxFolderEntries = 100'000;
constexpr size_t kMaxGroups = 200;
constexpr size_t kMaxMlflowGroups = 2'000;
constexpr int kMaxSniffedFiles = 50;
constexpr int64_t kHeadBytes = 32 << 10;

// A change soon after another may leave a folder's time as it was.
constexpr std::chrono::seconds kFileTimeResolution(2);
// NFS may serve a folder's old attributes for this long.
constexpr std::chrono::seconds kRelistAfter(60);

bool MatchesPattern(const std::string& pattern, const std::string& path) {
  // `*` also crosses folders, so `**/x` need only lose its head to match at the top.
  const std::string glob(absl::StripPrefix(absl::StripPrefix(pattern, "./"), "**/"));
  const bool any_depth = absl::StartsWith(pattern, "**/") || !absl::StrContains(pattern, '/');
  return path == glob || fnmatch(glob.c_str(), path.c_str(), 0) == 0 ||
         (any_depth && fnmatch(("*/" + glob).c_str(), path.c_str(), 0) == 0);
}

// Sacred numbers its runs' folders, and puts a run.json in each.
std::string WithoutSacredRunNumber(const std::string& path, const std::set<std::string>& paths) {
  const std::string folder = DirName(path);
  const std::string number = BaseName(folder);
  if (!std::ranges::all_of(number, absl::ascii_isdigit) ||
      !paths.contains(JoinPath(folder, "run.json"))) {
    return path;
  }
  return absl::StrCat(folder.substr(0, folder.size() - number.size()), "*/", BaseName(path));
}

// The runs of MLflow and wandb have random names. They go by the time in wandb's, then by when they
// were last written.
void SortRunsByAge(FileSystem& fs, std::vector<std::string>& paths) {
  static const RE2 kStarted(".*run-([0-9]{8}_[0-9]{6})-");
  std::map<std::string, std::pair<std::string, int64_t>> ages;
  for (const std::string& path : paths) {
    RE2::PartialMatch(path, kStarted, &ages[path].first);
    ages[path].second = fs.StampOf(path).modified_ns;
  }
  std::ranges::stable_sort(paths, {}, [&](const std::string& path) { return ages[path]; });
}

}  // namespace

bool FileFinder::Refresh(bool force) {
  if (dir_.empty() || (!force && !MayHaveChanged())) return false;
  listed_at_ = std::chrono::system_clock::now();
  watched_.clear();
  std::vector<std::string> files = ListFiles();
  // A path given in full may lead through a link or a hidden folder.
  for (const std::string& pattern : patterns_) {
    std::string path(absl::StripPrefix(pattern, "./"));
    if (std::ranges::count(files, path) == 0 && fs_.Stat(JoinPath(dir_, path)).ok())
      files.push_back(std::move(path));
  }
  if (patterns_.empty()) {
    const std::string id = absl::StrCat(wandb_.group, "_", BaseName(dir_));
    for (const std::string& dir : wandb_.dirs) {
      ListWandbRuns(JoinPath(AbsolutePath(dir), "wandb"), id, files);
    }
  }
  Group(Classify(std::move(files)));
  return true;
}

bool FileFinder::MayHaveChanged() const {
  if (std::chrono::abs(std::chrono::system_clock::now() - listed_at_) > kRelistAfter) return true;
  const std::chrono::nanoseconds listed = listed_at_.time_since_epoch();
  return std::ranges::any_of(watched_, [&](const auto& watched) {
    const auto& [path, stamp] = watched;
    const std::chrono::nanoseconds modified(stamp.modified_ns);
    return (modified > listed - kFileTimeResolution && modified < listed + kFileTimeResolution) ||
           fs_.StampOf(JoinPath(dir_, path)) != stamp;
  });
}

FileStamp FileFinder::Watch(const std::string& path) {
  return watched_.emplace_back(path, fs_.StampOf(JoinPath(dir_, path))).second;
}

std::vector<std::string> FileFinder::ListFiles() {
  std::vector<std::string> files;
  std::vector<std::string> folders = {""};
  int entries_left = kMaxFolderEntries;
  for (size_t i = 0; i < folders.size(); ++i) {
    const std::string folder = folders[i];
    Watch(folder);
    // A folder may use half of the entries left, so that one folder of images cannot hide the
    // others.
    const auto entries = fs_.List(JoinPath(dir_, folder), entries_left - (entries_left / 2));
    if (!entries.ok()) {
      watched_.back().second = {};
      continue;
    }
    entries_left -= static_cast<int>(entries->size());
    for (const auto& [name, is_folder] : *entries) {
      if (name.front() == '.') continue;
      std::string path = JoinPath(folder, name);
      if (!is_folder) {
        files.push_back(std::move(path));
      } else if (patterns_.empty() && IsCheckpointFolder(name)) {
        files.push_back(JoinPath(path, kTrainerStateName));  // The Trainer may yet write it.
      } else if (patterns_.empty() && name == "wandb") {
        ListWandbRuns(path, "", files);
      } else if (std::ranges::count(path, '/') < kMaxFolderDepth && folders.size() < kMaxFolders &&
                 !(patterns_.empty() && IsSkippedFolder(path))) {
        folders.push_back(std::move(path));
      }
    }
  }
  return files;
}

void FileFinder::ListWandbRuns(const std::string& folder, const std::string& id,
                               std::vector<std::string>& files) {
  static const RE2 kRunFolder("(?:offline-)?run-[0-9]{8}_[0-9]{6}-(.+)");
  if (!Watch(folder).is_folder) return;
  const auto entries = fs_.List(JoinPath(dir_, folder), kMaxFolderEntries);
  if (!entries.ok()) return;
  for (const auto& [name, is_folder] : *entries) {
    if (!is_folder) continue;
    const std::string run = JoinPath(folder, name);
    // From wandb.init(dir="wandb").
    if (name == "wandb" && !absl::EndsWith(folder, "wandb/wandb")) ListWandbRuns(run, id, files);
    std::string its_id;
    if (!absl::EndsWith(name, id) || !RE2::FullMatch(name, kRunFolder, &its_id)) continue;
    if (!id.empty() && its_id != id) continue;
    Watch(run);
    std::string file = JoinPath(run, absl::StrCat("run-", its_id, ".wandb"));
    // The run file has all that the summary has.
    if (!fs_.Stat(JoinPath(dir_, file)).ok()) file = JoinPath(run, "files/wandb-summary.json");
    files.push_back(std::move(file));
  }
}

std::vector<FileFinder::Found> FileFinder::Classify(std::vector<std::string> files) {
  std::ranges::sort(files, [](const std::string& a, const std::string& b) {
    const auto depth = [](const std::string& path) { return std::ranges::count(path, '/'); };
    return depth(a) != depth(b) ? depth(a) < depth(b) : strverscmp(a.c_str(), b.c_str()) < 0;
  });
  std::vector<Found> found;
  int sniffs_left = kMaxSniffedFiles;
  for (std::string& path : files) {
    std::optional<Format> format = FormatByName(path);
    const auto matches = [&](const std::string& pattern) { return MatchesPattern(pattern, path); };
    if (patterns_.empty() ? HoldsSomethingElse(path, format.value_or(Format::kLogText))
                          : std::ranges::none_of(patterns_, matches)) {
      continue;
    }
    if (MayBeKnownByContent(path) && --sniffs_left >= 0) {
      if (const std::optional<Format> shown = Sniff(path)) format = shown;
    }
    if (format || !patterns_.empty()) {
      found.push_back({.format = format.value_or(Format::kLogText), .path = std::move(path)});
    }
  }
  return found;
}

std::optional<Format> FileFinder::Sniff(const std::string& path) {
  Sniffed& known = sniffed_[path];
  const FileStamp now = Watch(path);
  // Once its head is whole, a file that grows stays what it is.
  const bool is_settled = known.stamp.bytes >= kHeadBytes && now.bytes >= known.stamp.bytes &&
                          now.inode == known.stamp.inode;
  if (now.bytes >= kHeadBytes) watched_.pop_back();
  if (is_settled || now.bytes == 0) return is_settled ? known.format : std::nullopt;
  const absl::StatusOr<std::unique_ptr<ReadableFile>> file = fs_.OpenOutput(JoinPath(dir_, path));
  std::string head;
  if (!file.ok() || !(*file)->Read(0, kHeadBytes, &head).ok()) return std::nullopt;
  known = {.stamp = now, .format = FormatByContent(head)};
  return known.format;
}

void FileFinder::Group(std::vector<Found> found) {
  std::set<std::string> paths;
  std::map<std::string, int> episode_logs;
  for (const auto& [format, path] : found) {
    paths.insert(path);
    if (format == Format::kCsv && IsEpisodeLog(path)) {
      ++episode_logs[GroupName(path, Format::kEpisodeLogs)];
    }
  }
  for (auto& [format, path] : found) {
    if (format == Format::kCsv && IsEpisodeLog(path) &&
        episode_logs[GroupName(path, Format::kEpisodeLogs)] > 1) {
      format = Format::kEpisodeLogs;
    }
  }
  std::ranges::stable_sort(found, {}, &Found::format);

  groups_.clear();
  first_left_out_.clear();
  std::map<std::pair<Format, std::string>, size_t> positions;
  size_t mlflow_groups = 0;
  for (const auto& [format, path] : found) {
    const bool is_mlflow = format == Format::kMlflow;
    const std::pair key(format, GroupName(WithoutSacredRunNumber(path, paths), format));
    if (!positions.contains(key)) {
      if (is_mlflow ? mlflow_groups == kMaxMlflowGroups
                    : groups_.size() - mlflow_groups == kMaxGroups) {
        if (first_left_out_.empty()) first_left_out_ = JoinPath(dir_, path);
        continue;
      }
      mlflow_groups += is_mlflow ? 1 : 0;
      positions[key] = groups_.size();
      groups_.push_back({.format = format, .name = key.second});
    }
    groups_[positions[key]].paths.push_back(JoinPath(dir_, path));
  }

  for (FileGroup& group : groups_) {
    const bool is_store = group.format == Format::kMlflow || group.format == Format::kWandb ||
                          group.format == Format::kWandbSummary;
    if (is_store && group.paths.size() > 1) SortRunsByAge(fs_, group.paths);
  }
}

}  // namespace seedbed::metrics
