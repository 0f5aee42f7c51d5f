#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/os/file_system.h"

namespace seedbed::metrics {

// Where two formats hold the same key, the earlier one is believed.
enum class Format : uint8_t {
  kDiffusionPolicy,
  kJsonLines,
  kCsv,
  kTrainerState,
  kTensorBoard,
  kJson,
  kLogText,
};

// Files that make one history: version_0/metrics.csv and version_1/metrics.csv,
// the event files of one folder, or every copy of trainer_state.json.
struct FileGroup {
  Format format = Format::kLogText;
  std::string name;                // Relative, with `*` for the part that varies.
  std::vector<std::string> paths;  // The oldest first.
};

// Finds the metric files under one seed's directory.
class FileFinder {
 public:
  // With `patterns`, only what they match.
  FileFinder(FileSystem& fs, std::string dir, std::vector<std::string> patterns)
      : fs_(fs), dir_(std::move(dir)), patterns_(std::move(patterns)) {}

  // Looks again if a folder may have changed, or if forced. Returns whether it did.
  bool Refresh(bool force);

  // In order of Format, then the shallowest first.
  const std::vector<FileGroup>& groups() const { return groups_; }

 private:
  struct Folder {
    std::string relative_path;
    int depth = 0;
    FileStamp stamp;
  };

  bool MayHaveChanged() const;
  // Adds its subfolders to folders_, and its files to `files`.
  void List(size_t folder_index, std::vector<std::string>& files, int& entries_left);
  void Group(std::vector<std::string> files);

  FileSystem& fs_;
  std::string dir_;
  std::vector<std::string> patterns_;
  std::vector<Folder> folders_;
  std::vector<FileGroup> groups_;
  std::chrono::system_clock::time_point listed_at_;
};

}  // namespace seedbed::metrics
