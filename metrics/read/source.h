#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "metrics/read/file_finder.h"
#include "metrics/read/file_tail.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/history.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::metrics {

// Collects problems with files. Reading a file again repeats none, and a file
// that is bad throughout yields only its first few.
class FileWarnings {
 public:
  // `line` is 0 where the problem has none.
  void Add(const std::string& path, int64_t line, const std::string& problem) {
    std::set<std::string>& given = given_[path];
    if (given.size() == kMostForOneFile) return;
    std::string text = absl::StrCat(path, line > 0 ? absl::StrCat(":", line) : "", ": ", problem);
    if (!given.insert(text).second) return;
    if (given.size() == kMostForOneFile) text += " (no more is said of this file)";
    fresh_.push_back(std::move(text));
  }

  std::vector<std::string> Take() { return std::exchange(fresh_, {}); }

 private:
  static constexpr size_t kMostForOneFile = 10;

  std::map<std::string, std::set<std::string>> given_;
  std::vector<std::string> fresh_;
};

// Keeps one History in step with one group of files.
class Source {
 public:
  // `options` and `warnings` must outlive it.
  Source(FileSystem& fs, FileGroup group, const ReadOptions& options, FileWarnings& warnings);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // The group's files as they now are.
  void SetPaths(std::vector<std::string> paths);

  // Returns whether a series changed. That may replace history().
  bool Poll(Writer writer);

  History& history() { return *history_; }
  const FileGroup& group() const { return group_; }

  // What tells this source's `key` from another's: `val/loss` for val.csv.
  std::string Qualify(const std::string& key) const;

  // Whether reading the files again would cost next to nothing.
  bool IsShort() const;

 private:
  struct Stream {
    FileTail tail;
    std::unique_ptr<Parser> parser;
  };

  std::unique_ptr<History> NewHistory();
  void StartAgain();
  // False if the files must be read again from the start.
  bool FollowStreams(Writer writer);
  void ReloadDocuments(Writer writer);
  // Null if all are empty, or the newest cannot be read or is half written.
  std::unique_ptr<History> LoadDocuments(const std::vector<std::string>& paths, bool warn);
  std::unique_ptr<History> LoadEpisodeLogs(Writer writer);
  std::unique_ptr<History> LoadTrainerState(Writer writer);

  FileSystem& fs_;
  FileGroup group_;
  Format format_;  // A .json file may turn out to be JSON Lines.
  const ReadOptions& options_;
  FileWarnings& warnings_;

  std::unique_ptr<History> history_;
  bool replaced_ = false;
  std::string reading_;  // The file that a warning is about.
  std::vector<Stream> streams_;
  std::vector<FileStamp> document_stamps_;
};

}  // namespace seedbed::metrics
