#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/os/file_system.h"
#include "metrics/read/file_kinds.h"
#include "metrics/read/read_options.h"

namespace seedbed::metrics {

// Files that make one history: version_0/metrics.csv and version_1/metrics.csv,
// the event files of one folder, or every copy of trainer_state.json.
struct FileGroup {
  Format format = Format::kLogText;
  std::string name;                // Relative, with `*` for the part that varies.
  std::vector<std::string> paths;  // The oldest first.
};

// Finds one seed's metric files: those under its directory, and its wandb runs wherever they are.
class FileFinder {
 public:
  // With `patterns`, only what they match.
  FileFinder(FileSystem& fs, std::string dir, std::vector<std::string> patterns, WandbRuns wandb)
      : fs_(fs), dir_(std::move(dir)), patterns_(std::move(patterns)), wandb_(std::move(wandb)) {}

  // Looks again if a folder may have changed, or if forced. Returns whether it did.
  bool Refresh(bool force);

  // In order of Format, then the shallowest first.
  const std::vector<FileGroup>& groups() const { return groups_; }

  // A file that was left out for there being too many; else empty.
  const std::string& first_left_out() const { return first_left_out_; }

 private:
  // These paths are relative to the seed's directory, or else absolute.
  struct Found {
    Format format = Format::kLogText;
    std::string path;
  };

  struct Sniffed {
    FileStamp stamp;
    std::optional<Format> format;
  };

  bool MayHaveChanged() const;
  // Also has MayHaveChanged() look at it from now on.
  FileStamp Watch(const std::string& path);
  std::vector<std::string> ListFiles();
  // Adds the files of the runs in a `wandb` folder: all, or those with that `id`.
  void ListWandbRuns(const std::string& folder, const std::string& id,
                     std::vector<std::string>& files);
  std::vector<Found> Classify(std::vector<std::string> files);
  std::optional<Format> Sniff(const std::string& path);
  void Group(std::vector<Found> found);

  FileSystem& fs_;
  std::string dir_;
  std::vector<std::string> patterns_;
  WandbRuns wandb_;
  std::vector<std::pair<std::string, FileStamp>> watched_;
  std::map<std::string, Sniffed> sniffed_;
  std::vector<FileGroup> groups_;
  std::string first_left_out_;
  std::chrono::system_clock::time_point listed_at_;
};

}  // namespace seedbed::metrics
