#include "metrics/read/file_finder.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"

namespace seedbed::metrics {
namespace {

constexpr int kMaxFolderDepth = 8;
constexpr size_t kMaxFolders = 1'000;
constexpr int kMaxFolderEntries = 100'000;
constexpr size_t kMaxGroups = 200;

// A change soon after another may leave a folder's time as it was.
constexpr std::chrono::seconds kFileTimeResolution(2);
// NFS may serve a folder's old attributes for this long.
constexpr std::chrono::seconds kRelistAfter(60);

constexpr absl::string_view kTrainerStateName = "trainer_state.json";

using NameParts = std::initializer_list<absl::string_view>;

bool ContainsAny(absl::string_view name, NameParts parts) {
  return std::ranges::any_of(parts,
                             [&](absl::string_view part) { return absl::StrContains(name, part); });
}

bool EndsWithAny(absl::string_view name, NameParts endings) {
  return std::ranges::any_of(endings,
                             [&](absl::string_view end) { return absl::EndsWith(name, end); });
}

bool IsNumbered(absl::string_view name, absl::string_view prefix) {
  return absl::ConsumePrefix(&name, prefix) && !name.empty() &&
         std::ranges::all_of(name, absl::ascii_isdigit);
}

std::optional<Format> FormatOf(absl::string_view name) {
  if (name == "logs.json.txt") return Format::kDiffusionPolicy;
  if (name == kTrainerStateName) return Format::kTrainerState;
  if (absl::StrContains(name, "tfevents")) return Format::kTensorBoard;
  if (EndsWithAny(name, {".jsonl", ".ndjson", ".json.txt"})) return Format::kJsonLines;
  if (EndsWithAny(name, {".csv", ".tsv"})) return Format::kCsv;
  if (absl::EndsWith(name, ".json")) return Format::kJson;
  if (EndsWithAny(name, {".log", "log.txt", "logs.txt"})) return Format::kLogText;
  return std::nullopt;
}

// Settings, data and model outputs also come as JSON and CSV, full of numbers.
bool HoldsSomethingElse(absl::string_view name, Format format) {
  if (format == Format::kTrainerState || format == Format::kTensorBoard) return false;
  if (ContainsAny(name, {"metric", "result"})) return false;
  return ContainsAny(
      name, {"config", "cfg",    "args",        "param",      "setting",   "option", "predict",
             "preds",  "sample", "generations", "submission", "dataset",   "label",  "token",
             "vocab",  "index",  "meta",        "manifest",   "processor", "environ"});
}

bool IsSkippedFolder(absl::string_view name) {
  return name == "wandb" || name == "__pycache__" || name == "node_modules" || name == "media" ||
         name == "pretrained_model" || name == "training_state" || absl::EndsWith(name, ".zarr");
}

bool MatchesPattern(const std::string& pattern, const std::string& path) {
  // `*` also crosses folders, so `**/x` need only lose its head to match at the top.
  const std::string glob(absl::StripPrefix(absl::StripPrefix(pattern, "./"), "**/"));
  const bool any_depth = absl::StartsWith(pattern, "**/") || !absl::StrContains(pattern, '/');
  return path == glob || fnmatch(glob.c_str(), path.c_str(), 0) == 0 ||
         (any_depth && fnmatch(("*/" + glob).c_str(), path.c_str(), 0) == 0);
}

// A file's or folder's name with `*` for what a trainer changes each time that it starts.
std::string WithoutStartMark(const std::string& name) {
  if (IsNumbered(name, "version_")) return "*";
  if (std::ranges::count_if(name, absl::ascii_isdigit) < 6) return name;
  // PyTorch's default: Jan05_10-00-00_HOST.
  if (fnmatch("[A-Z][a-z][a-z][0-3][0-9]_*", name.c_str(), 0) == 0) return "*";
  std::string undated;
  for (const char c : name) {
    const bool in_date = absl::EndsWith(undated, "*");
    if (absl::ascii_isdigit(c)) {
      if (!in_date) undated += '*';
    } else if (!in_date || !absl::StrContains("-_:T", c)) {
      undated += c;
    }
  }
  return undated;
}

std::string GroupName(absl::string_view path, Format format) {
  std::vector<std::string> parts = absl::StrSplit(path, '/');
  if (format == Format::kTrainerState) {
    std::erase_if(parts, [](const std::string& part) { return IsNumbered(part, "checkpoint-"); });
  }
  for (std::string& part : parts) part = WithoutStartMark(part);
  if (format == Format::kTensorBoard) parts.back() = "*";
  return absl::StrJoin(parts, "/");
}

}  // namespace

bool FileFinder::Refresh(bool force) {
  if (dir_.empty() || (!force && !MayHaveChanged())) return false;
  listed_at_ = std::chrono::system_clock::now();
  folders_.assign(1, {});
  std::vector<std::string> files;
  int entries_left = kMaxFolderEntries;
  for (size_t i = 0; i < folders_.size(); ++i) List(i, files, entries_left);
  // A path given in full may lead through a link or a hidden folder.
  for (const std::string& pattern : patterns_) {
    std::string path(absl::StripPrefix(pattern, "./"));
    if (std::ranges::count(files, path) == 0 && fs_.Stat(JoinPath(dir_, path)).ok())
      files.push_back(std::move(path));
  }
  Group(std::move(files));
  return true;
}

bool FileFinder::MayHaveChanged() const {
  if (std::chrono::abs(std::chrono::system_clock::now() - listed_at_) > kRelistAfter) return true;
  const std::chrono::nanoseconds listed = listed_at_.time_since_epoch();
  return std::ranges::any_of(folders_, [&](const Folder& folder) {
    const std::chrono::nanoseconds modified(folder.stamp.modified_ns);
    return (modified > listed - kFileTimeResolution && modified < listed + kFileTimeResolution) ||
           fs_.StampOf(JoinPath(dir_, folder.relative_path)) != folder.stamp;
  });
}

void FileFinder::List(size_t folder_index, std::vector<std::string>& files, int& entries_left) {
  const Folder folder = folders_[folder_index];
  const std::string path = JoinPath(dir_, folder.relative_path);
  const FileStamp stamp = fs_.StampOf(path);
  // A folder may use half of the entries left, so that one folder of images cannot hide the others.
  const auto entries = fs_.List(path, entries_left - (entries_left / 2));
  if (!entries.ok()) return;
  folders_[folder_index].stamp = stamp;
  entries_left -= static_cast<int>(entries->size());
  for (const auto& [name, is_folder] : *entries) {
    if (name.front() == '.') continue;
    std::string relative = JoinPath(folder.relative_path, name);
    if (!is_folder) {
      files.push_back(std::move(relative));
    } else if (patterns_.empty() && IsNumbered(name, "checkpoint-")) {
      files.push_back(JoinPath(relative, kTrainerStateName));  // The Trainer may yet write it.
    } else if (folder.depth < kMaxFolderDepth && folders_.size() < kMaxFolders &&
               !(patterns_.empty() && IsSkippedFolder(name))) {
      folders_.push_back({.relative_path = std::move(relative), .depth = folder.depth + 1});
    }
  }
}

void FileFinder::Group(std::vector<std::string> files) {
  std::vector<std::pair<Format, std::string>> found;
  for (std::string& path : files) {
    const std::string name = absl::AsciiStrToLower(BaseName(path));
    const std::optional<Format> format = FormatOf(name);
    const auto matches = [&](const std::string& pattern) { return MatchesPattern(pattern, path); };
    if (patterns_.empty() ? format && !HoldsSomethingElse(name, *format)
                          : std::ranges::any_of(patterns_, matches)) {
      found.emplace_back(format.value_or(Format::kLogText), std::move(path));
    }
  }
  std::ranges::sort(found, [](const auto& a, const auto& b) {
    const auto rank = [](const auto& file) {
      return std::tuple(file.first, std::ranges::count(file.second, '/'));
    };
    return rank(a) != rank(b) ? rank(a) < rank(b)
                              : strverscmp(a.second.c_str(), b.second.c_str()) < 0;
  });

  groups_.clear();
  for (const auto& [format, path] : found) {
    const std::string name = GroupName(path, format);
    auto group = std::ranges::find(groups_, name, &FileGroup::name);
    if (group == groups_.end()) {
      if (groups_.size() == kMaxGroups) continue;
      group = groups_.insert(group, {.format = format, .name = name});
    }
    group->paths.push_back(JoinPath(dir_, path));
  }
}

}  // namespace seedbed::metrics
