#include "metrics/read/source.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"

namespace seedbed::metrics {
namespace {

constexpr int64_t kMaxDocumentBytes = 64 << 20;
constexpr size_t kSniffedBytes = 64 << 10;
constexpr int64_t kShortStreamBytes = 4096;

std::unique_ptr<Parser> NewParser(Format format, const std::string& path,
                                  const ReadOptions& options, RecordSink& sink) {
  switch (format) {
    case Format::kDiffusionPolicy:
      return NewDiffusionPolicyParser(sink);
    case Format::kJsonLines:
    case Format::kOtherJsonLines:
      return NewJsonLinesParser(sink);
    case Format::kCsv:
    case Format::kOtherTable:
      return NewCsvParser(sink);
    case Format::kTensorBoard:
      return NewTensorBoardParser(sink);
    case Format::kMlflow:
      return NewMlflowParser(sink, MlflowKeyOf(path));
    case Format::kWandb:
      return NewWandbParser(sink);
    default:
      return NewLogTextParser(sink, options.metric_patterns);
  }
}

bool IsReadWhole(Format format) {
  return format == Format::kJson || format == Format::kTrainerState ||
         format == Format::kWandbSummary || format == Format::kNumpy ||
         format == Format::kEpisodeLogs;
}

// Ray Tune's result.json and Detectron's metrics.json are JSON Lines.
bool StartsAsJsonLines(FileSystem& fs, const std::string& path) {
  const absl::StatusOr<std::unique_ptr<ReadableFile>> file = fs.OpenOutput(path);
  std::string head;
  if (!file.ok() || !(*file)->Read(0, kSniffedBytes, &head).ok()) return false;
  const size_t end = head.find('\n');
  if (head.find('{', end) == std::string::npos) return false;
  const absl::StatusOr<Json> first = Json::Parse(DecodeText(head.substr(0, end)));
  return first.ok() && first->is_object();
}

int64_t LastStepOf(History& history) {
  int64_t last = std::numeric_limits<int64_t>::min();
  history.ForEachSeries([&](const std::string& /*key*/, const Series& series) {
    last = std::max(last, series.points.back().step);
  });
  return last;
}

bool IsInCheckpoint(const std::string& path) { return IsCheckpointFolder(BaseName(DirName(path))); }

}  // namespace

Source::Source(FileSystem& fs, FileGroup group, const ReadOptions& options, FileWarnings& warnings)
    : fs_(fs),
      group_(std::move(group)),
      format_(group_.format),
      options_(options),
      warnings_(warnings),
      history_(NewHistory()) {}

void Source::SetPaths(std::vector<std::string> paths) {
  const bool only_added = std::ranges::mismatch(group_.paths, paths).in1 == group_.paths.end();
  group_.paths = std::move(paths);
  if (!only_added && !streams_.empty()) StartAgain();
}

bool Source::Poll(Writer writer) {
  const uint64_t edits = history_->edits();
  if (IsReadWhole(format_)) ReloadDocuments(writer);
  if (!IsReadWhole(format_) && !FollowStreams(writer)) {
    StartAgain();
    FollowStreams(writer);
  }
  return std::exchange(replaced_, false) || history_->edits() != edits;
}

std::string Source::Qualify(const std::string& key) const {
  std::string stem = group_.name.substr(0, group_.name.find('.', group_.name.rfind('/') + 1));
  return absl::StrReplaceAll(JoinPath(stem, absl::StripPrefix(key, "/")),
                             {{"_*/", "/"}, {"-*/", "/"}, {"*/", ""}});
}

bool Source::IsShort() const {
  return document_stamps_.empty() && std::ranges::all_of(streams_, [](const Stream& stream) {
           return stream.tail.offset() <= kShortStreamBytes;
         });
}

std::unique_ptr<History> Source::NewHistory() {
  History::Options options = {.keys = options_.keys,
                              .step_key = options_.step_key,
                              .file = group_.name,
                              .restarts = options_.restarts};
  if (!options_.keys.empty()) {
    const std::string prefix = Qualify("x").substr(0, Qualify("x").size() - 1);
    for (const absl::string_view key : options_.keys) {
      options.keys.emplace_back(absl::StripPrefix(key, prefix));
    }
  }
  const bool is_log = format_ == Format::kLogText;
  if (is_log) {  // A log holds much that merely looks like a metric.
    options.has_settings = true;
    options.max_keys = 2'000;
    options.max_points = 200'000;
  }
  if (options_.max_values > 0) options.max_points = options_.max_values;
  const bool quiet = is_log && options_.keys.empty();
  options.warn = [this, quiet](int64_t line, const std::string& problem) {
    if (!quiet || line > 0) warnings_.Add(reading_, line, problem);
  };
  return std::make_unique<History>(std::move(options));
}

void Source::StartAgain() {
  streams_.clear();
  history_ = NewHistory();
  replaced_ = true;
}

bool Source::FollowStreams(Writer writer) {
  for (size_t i = 0; i < group_.paths.size(); ++i) {
    reading_ = group_.paths[i];
    const bool is_new = i == streams_.size();
    if (is_new) {
      streams_.push_back(
          {FileTail(fs_, reading_), NewParser(format_, reading_, options_, *history_)});
    }
    history_->SetFile(i);
    Stream& stream = streams_[i];
    // Only the newest file is from the attempt that succeeded; an older one may end torn.
    const bool superseded = writer == Writer::kSucceeded && i + 1 < group_.paths.size();
    const absl::StatusOr<FileTail::Progress> progress = stream.tail.Feed(
        *stream.parser, superseded ? Writer::kGone : writer,
        format_ == Format::kLogText ? options_.max_log_bytes : std::numeric_limits<int64_t>::max());
    if (!progress.ok()) {
      warnings_.Add(reading_, 0, std::string(progress.status().message()));
      continue;
    }
    // Late lines in an older file would look like a resume. Event files may grow side by side.
    const bool out_of_order = *progress == FileTail::Progress::kRead && i + 1 < streams_.size() &&
                              format_ != Format::kTensorBoard && format_ != Format::kWandb;
    if (out_of_order || *progress == FileTail::Progress::kRewritten) return false;
    if (*progress == FileTail::Progress::kReadNewestOnly) {
      history_->Warn(0, absl::StrCat("had more than ", FormatBytes(options_.max_log_bytes),
                                     " to read; skipped all but its newest lines"));
    }
  }
  return true;
}

void Source::ReloadDocuments(Writer writer) {
  std::vector<FileStamp> stamps;
  stamps.reserve(group_.paths.size());
  for (const std::string& path : group_.paths) stamps.push_back(fs_.StampOf(path));
  if (stamps == document_stamps_ && writer == Writer::kRunning) return;
  document_stamps_ = std::move(stamps);
  if (format_ == Format::kJson && StartsAsJsonLines(fs_, group_.paths.front())) {
    format_ = Format::kJsonLines;
    StartAgain();
    return;
  }
  std::unique_ptr<History> loaded;
  if (format_ == Format::kTrainerState) {
    loaded = LoadTrainerState(writer);
  } else if (format_ == Format::kEpisodeLogs) {
    loaded = LoadEpisodeLogs(writer);
  } else {
    loaded = LoadDocuments(group_.paths, writer != Writer::kRunning);
  }
  if (loaded == nullptr) return;
  history_ = std::move(loaded);
  replaced_ = true;
}

std::unique_ptr<History> Source::LoadDocuments(const std::vector<std::string>& paths, bool warn) {
  std::unique_ptr<History> history = NewHistory();
  size_t loaded = 0;
  for (const std::string& path : paths) {
    reading_ = path;
    // An attempt that has only begun, or was killed early, must not hide the others.
    if (fs_.StampOf(path).bytes == 0) continue;
    history->SetFile(loaded++);
    const absl::StatusOr<std::string> bytes = fs_.Read(path, kMaxDocumentBytes);
    absl::Status status = bytes.status();
    if (status.ok()) {
      const std::string name = BaseName(path);
      status = format_ == Format::kNumpy
                   ? ParseNumpyFile(*bytes, name.substr(0, name.rfind('.')), *history)
                   : ParseJsonDocument(*bytes, *history);
    }
    if (status.ok()) continue;
    if (warn) warnings_.Add(path, 0, absl::StrCat("skipped the file: ", status.message()));
    if (&path == &paths.back()) return nullptr;
  }
  return loaded > 0 ? std::move(history) : nullptr;
}

std::unique_ptr<History> Source::LoadEpisodeLogs(Writer writer) {
  std::unique_ptr<History> history = NewHistory();
  const auto read = [&](size_t index) {
    reading_ = group_.paths[index];
    if (document_stamps_[index].bytes == 0) return std::string();
    absl::StatusOr<std::string> text = fs_.Read(reading_, kMaxDocumentBytes);
    if (text.ok()) return *std::move(text);
    warnings_.Add(reading_, 0, absl::StrCat("skipped the file: ", text.status().message()));
    return std::string();
  };
  ParseEpisodeLogs(group_.paths.size(), read, writer == Writer::kSucceeded, *history);
  return history;
}

// Each copy holds the whole history so far. The one outside the checkpoints is
// written at the end, and is stale if training has since been taken further.
std::unique_ptr<History> Source::LoadTrainerState(Writer writer) {
  std::unique_ptr<History> newest;
  for (auto path = group_.paths.rbegin(); path != group_.paths.rend(); ++path) {
    const bool in_checkpoint = IsInCheckpoint(*path);
    if (in_checkpoint && newest != nullptr) continue;
    std::unique_ptr<History> copy =
        LoadDocuments({*path}, !in_checkpoint && writer != Writer::kRunning);
    if (copy != nullptr && (newest == nullptr || LastStepOf(*copy) >= LastStepOf(*newest))) {
      newest = std::move(copy);
    }
  }
  return newest;
}

}  // namespace seedbed::metrics
