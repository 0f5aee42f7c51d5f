#include "metrics/read/file_kinds.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "metrics/read/formats/words.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxTitleLines = 5;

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

bool IsMlflowRunId(absl::string_view name) {
  return name.size() == 32 && std::ranges::all_of(name, absl::ascii_isxdigit);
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

std::vector<absl::string_view> CellsOf(absl::string_view line, char delimiter) {
  std::vector<absl::string_view> cells;
  for (absl::string_view cell : absl::StrSplit(line, delimiter)) {
    cell = absl::StripAsciiWhitespace(cell);
    if (delimiter == ' ' && (cell.empty() || cell == "#")) continue;
    cells.push_back(absl::StripSuffix(absl::StripPrefix(cell, "\""), "\""));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Whether `lines` are a header that names a counter or an outcome, and rows of numbers under it.
bool IsTableOfMetrics(std::span<const absl::string_view> lines, char delimiter) {
  const std::vector<absl::string_view> header = CellsOf(lines.front(), delimiter);
  const auto is_name = [](absl::string_view cell) {
    return !ParseNumber(cell) && cell.find_first_of(":={") == absl::string_view::npos;
  };
  const auto is_metric = [](absl::string_view cell) { return AsCounter(cell) || IsOutcome(cell); };
  if (header.size() < 2 || !std::ranges::all_of(header, is_name) ||
      std::ranges::none_of(header, is_metric)) {
    return false;
  }
  const auto is_row = [&](absl::string_view line) {
    const std::vector<absl::string_view> cells = CellsOf(line, delimiter);
    return line == lines.front() ||
           (cells.size() > 1 && cells.size() <= header.size() &&
            std::ranges::any_of(cells, [](auto cell) { return ParseNumber(cell).has_value(); }));
  };
  const size_t rows = std::ranges::count_if(lines.subspan(1), is_row);
  return rows > 0 && rows >= (lines.size() - 1) * 9 / 10;
}

}  // namespace

std::optional<Format> FormatByName(absl::string_view path) {
  if (!MlflowKeyOf(path).empty()) return Format::kMlflow;
  const std::string name = absl::AsciiStrToLower(BaseName(path));
  if (name == "logs.json.txt") return Format::kDiffusionPolicy;
  if (name == kTrainerStateName) return Format::kTrainerState;
  if (name == "wandb-summary.json") return Format::kWandbSummary;
  if (absl::StrContains(name, "tfevents")) return Format::kTensorBoard;
  if (absl::EndsWith(name, ".wandb")) return Format::kWandb;
  if (EndsWithAny(name, {".jsonl", ".ndjson", ".json.txt"})) return Format::kJsonLines;
  if (EndsWithAny(name, {".csv", ".tsv"})) return Format::kCsv;
  if (EndsWithAny(name, {".npy", ".npz"})) return Format::kNumpy;
  if (absl::EndsWith(name, ".json")) return Format::kJson;
  if (EndsWithAny(name, {".log", "log.txt", "logs.txt"})) return Format::kLogText;
  return std::nullopt;
}

bool MayBeKnownByContent(absl::string_view path) {
  return FormatByName(path).value_or(Format::kLogText) == Format::kLogText &&
         !EndsWithAny(absl::AsciiStrToLower(path),
                      {".pt",  ".pth",  ".ckpt", ".bin", ".safetensors", ".pkl", ".pickle", ".h5",
                       ".zip", ".gz",   ".tar",  ".png", ".jpg",         ".gif", ".mp4",    ".pdf",
                       ".py",  ".yaml", ".yml",  ".sh",  ".md",          ".tmp", ".bak",    "~"});
}

std::optional<Format> FormatByContent(absl::string_view head) {
  std::string text = DecodeText(head);
  // So that its parser can say what is wrong with it.
  if (LooksLikeUtf16(text)) std::erase(text, '\0');
  if (absl::StrContains(text, '\0')) return std::nullopt;
  text.resize(text.find_last_of("\r\n") + 1);
  const std::vector<absl::string_view> lines =
      absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  if (lines.empty()) return std::nullopt;

  const auto is_braced = [](absl::string_view line) {
    line = absl::StripAsciiWhitespace(line);
    return line.front() == '{' && line.back() == '}';
  };
  if (std::ranges::all_of(lines, is_braced) && Json::Parse(lines.front()).ok()) {
    return Format::kOtherJsonLines;
  }
  for (size_t header = 0; header <= kMaxTitleLines && header + 1 < lines.size(); ++header) {
    const std::span<const absl::string_view> table = std::span(lines).subspan(header);
    for (const char delimiter : {'\t', ';', ',', '|'}) {
      if (table.front()[0] != '#' && IsTableOfMetrics(table, delimiter)) return Format::kOtherTable;
    }
    if (IsTableOfMetrics(table, ' ') || IsTableOfMetrics(table, '\t')) return Format::kLogText;
  }
  return std::nullopt;
}

bool HoldsSomethingElse(absl::string_view path, Format format) {
  if (format == Format::kTrainerState || format == Format::kTensorBoard ||
      format == Format::kMlflow || format == Format::kWandb) {
    return false;
  }
  const std::string name = absl::AsciiStrToLower(BaseName(path));
  if (ContainsAny(name, {"metric", "result"})) return false;
  if (format == Format::kNumpy) {
    const std::string folder = absl::AsciiStrToLower(DirName(path));
    const bool has_results = ContainsAny(name, {"eval", "history", "curve", "progress"}) ||
                             IsOutcome(name) || ContainsAny(folder, {"result", "metric", "curve"});
    if (!has_results || ContainsAny(name, {"embed", "feat", "logit", "weight"})) return true;
  }
  return ContainsAny(
      name, {"config", "cfg",    "args",        "param",      "setting",   "option", "predict",
             "preds",  "sample", "generations", "submission", "dataset",   "label",  "token",
             "vocab",  "index",  "meta",        "manifest",   "processor", "environ"});
}

bool IsSkippedFolder(absl::string_view path) {
  if (!MlflowKeyOf(path).empty()) return false;
  const std::string name = BaseName(path);
  if (IsMlflowRunId(BaseName(DirName(path))) && (name == "params" || name == "tags")) return true;
  return name == "__pycache__" || name == "node_modules" || name == "media" || name == "_sources" ||
         name == "pretrained_model" || name == "training_state" || absl::EndsWith(name, ".zarr");
}

bool IsCheckpointFolder(absl::string_view name) { return IsNumbered(name, "checkpoint-"); }

absl::string_view MlflowKeyOf(absl::string_view path) {
  constexpr absl::string_view kFolder = "/metrics/";
  for (size_t at = path.find(kFolder); at != absl::string_view::npos;
       at = path.find(kFolder, at + 1)) {
    const absl::string_view parent = path.substr(0, at);
    if (IsMlflowRunId(parent.substr(parent.rfind('/') + 1)))
      return path.substr(at + kFolder.size());
  }
  return {};
}

std::string GroupName(absl::string_view path, Format format) {
  if (format == Format::kMlflow) {
    const absl::string_view key = MlflowKeyOf(path);
    const std::string run = DirName(path.substr(0, path.size() - key.size() - 1));
    return absl::StrCat(run.substr(0, run.rfind('/') + 1), "*/metrics/", key);
  }
  if (format == Format::kWandb) return "wandb/*/*.wandb";
  if (format == Format::kWandbSummary) return "wandb/*/files/wandb-summary.json";
  if (format == Format::kEpisodeLogs) {
    static const RE2 kNumber("[0-9]+");
    // The number is in the file's name, or else in its folder's.
    std::string name = BaseName(path);
    std::string folder(path.substr(0, path.size() - name.size()));
    if (RE2::GlobalReplace(&name, kNumber, "*") == 0) {
      static const RE2 kEnvironment("(?i)((?:^|/)(?:env|worker|actor|rank)?[-_]?)[0-9]+/$");
      RE2::Replace(&folder, kEnvironment, "\\1*/");
    }
    return folder + name;
  }
  std::vector<std::string> parts = absl::StrSplit(path, '/');
  if (format == Format::kTrainerState) std::erase_if(parts, IsCheckpointFolder);
  for (std::string& part : parts) part = WithoutStartMark(part);
  if (format == Format::kTensorBoard) parts.back() = "*";
  return absl::StrJoin(parts, "/");
}

}  // namespace seedbed::metrics
