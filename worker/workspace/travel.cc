#include "worker/workspace/travel.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "re2/re2.h"

namespace seedbed {
namespace {

// Whether `glob` matches `path` or a folder above it. With no `/`, it may match at any depth.
bool MatchesGlob(absl::string_view glob, const std::string& path) {
  const std::string pattern(absl::StripSuffix(absl::StripPrefix(glob, "./"), "/"));
  for (size_t at = 0; fnmatch(pattern.c_str(), &path[at], FNM_PATHNAME | FNM_LEADING_DIR) != 0;) {
    at = path.find('/', at) + 1;
    if (at == 0 || absl::StrContains(pattern, '/')) return false;
  }
  return true;
}

bool NamesLogOrMetrics(const std::string& path) {
  const auto ends_in = [&](const char* ending) { return absl::EndsWith(path, ending); };
  const auto has = [&](const char* word) { return absl::StrContains(path, word); };
  // A progress.json or a step.txt says how far the weights beside it have got. Spinning Up's
  // progress.txt is a table.
  static const RE2 names_log(R"((?i)(^|[^a-z])(log|metric)s?[^a-z]|^progress\.txt$)", RE2::Latin1);
  if (ends_in(".json") || ends_in(".txt")) return RE2::PartialMatch(BaseName(path), names_log);
  return has("tfevents") || has("metrics/") ||
         std::ranges::any_of(
             std::array{".csv", ".jsonl", ".log", ".ndjson", ".tsv", ".wandb", "evaluations.npz"},
             ends_in);
}

}  // namespace

bool StaysBehind(const pb::Launch& launch, const std::string& path) {
  return std::ranges::any_of(launch.shipping().leave(),
                             [&](const std::string& glob) { return MatchesGlob(glob, path); });
}

bool GoesAsItGrows(const pb::Launch& launch, const std::string& path) {
  const std::string& pattern = launch.checkpoint_pattern();
  return NamesLogOrMetrics(path) && !LiesInCheckpoint(path) &&
         (pattern.empty() || !MatchesGlob(pattern, path));
}

bool LiesInCheckpoint(const std::string& path) {
  const std::string folder = DirName(path);
  return absl::StrContains(folder, "checkpoint") || absl::StrContains(folder, "ckpt");
}

Inventory RestWatch::Pick(int64_t now_ms, const Inventory& news,
                          absl::FunctionRef<bool(const std::string& path)> is_of_checkpoint) {
  Inventory resting;
  bool has_checkpoint = false;
  bool checkpoint_rests = true;
  for (const auto& [path, entry] : news) {
    const auto before = last_news_.find(path);
    const bool rests = before != last_news_.end() && IsSameEntry(entry, before->second);
    if (rests) resting[path] = entry;
    if (!is_of_checkpoint(path)) continue;
    has_checkpoint = true;
    checkpoint_rests = checkpoint_rests && rests;
  }
  if (resting.size() < std::max(news.size(), last_news_.size())) changed_at_ms_ = now_ms;
  checkpoint_since_ms_ = has_checkpoint ? std::min(checkpoint_since_ms_, now_ms) : kNever;
  last_news_ = news;

  if (now_ms < changed_at_ms_ + kRestMs && !(IsOverdue(now_ms) && checkpoint_rests)) return {};
  return resting;
}

}  // namespace seedbed
