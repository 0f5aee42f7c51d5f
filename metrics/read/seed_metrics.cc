#include "metrics/read/seed_metrics.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "metrics/read/file_finder.h"
#include "metrics/read/formats/metric_pattern.h"
#include "metrics/read/keys.h"
#include "metrics/read/source.h"

namespace seedbed::metrics {
namespace {

bool IsLog(const Source& source) { return source.group().format == Format::kLogText; }

// Whether the source holds the trainer's closing results, as all_results.json does.
bool IsClosingResult(const Source& source) {
  const std::string name = BaseName(source.group().name);
  return source.group().format == Format::kJson &&
         (absl::StrContains(name, "result") || absl::StrContains(name, "final"));
}

// The Trainer repeats eval_results.json within all_results.json, at another epoch.
bool IsCopy(Format format, const Series& a, const Series& b) {
  return format == Format::kJson ? a.Latest() == b.Latest() : a.points == b.points;
}

}  // namespace

class SeedMetrics::State {
 public:
  State(TaskFiles files, ReadOptions options)
      : options_(std::move(options)),
        fs_(*files.fs),
        finder_(fs_, std::move(files.dir), options_.patterns, options_.wandb) {
    AddOutputStream("stdout", std::move(files.stdout_path));
    AddOutputStream("stderr", std::move(files.stderr_path));
    MatchSourcesToFiles();
  }

  bool Poll(Writer writer) {
    bool changed = finder_.Refresh(writer != Writer::kRunning) && MatchSourcesToFiles();
    changed |= PollSources(false, writer);
    if (changed) Merge();
    const bool reads_logs = NeedsLogs();
    if ((reads_logs && PollSources(true, writer)) || reads_logs != reads_logs_) {
      reads_logs_ = reads_logs;
      Merge();
      changed = true;
    }
    if (changed) {
      CheckStepKeys();
      SayDoubts();
    }
    return changed;
  }

 private:
  friend class SeedMetrics;

  struct Owner {
    const Source* source = nullptr;
    Series* series = nullptr;
  };

  bool IsAsked(const std::string& key) const { return std::ranges::count(options_.keys, key) > 0; }

  bool HasMetricPattern(const std::string& key) const {
    return std::ranges::count(options_.metric_patterns, key, MetricPattern::KeyOf) > 0;
  }

  bool OwnsAKey(const Source& source) const {
    return std::ranges::any_of(owners_,
                               [&](const auto& key) { return key.second.source == &source; });
  }

  void AddOutputStream(const std::string& name, std::string path) {
    const bool named =
        std::ranges::count(options_.patterns, name) > 0 || !options_.metric_patterns.empty();
    if (path.empty() || (!named && !options_.patterns.empty())) return;
    output_streams_.push_back(
        {.format = Format::kLogText, .name = name, .paths = {std::move(path)}});
  }

  // Returns whether a source has gone.
  bool MatchSourcesToFiles() {
    if (!finder_.first_left_out().empty()) {
      warnings_.Add(finder_.first_left_out(), 0,
                    "this file and others were not read, since the seed has too many; "
                    "--metrics-from names those to read");
    }
    std::vector<FileGroup> groups = finder_.groups();
    groups.insert(std::ranges::find(groups, Format::kLogText, &FileGroup::format),
                  output_streams_.begin(), output_streams_.end());
    std::vector<std::unique_ptr<Source>> old = std::exchange(sources_, {});
    for (FileGroup& group : groups) {
      const auto known = std::ranges::find_if(old, [&](const std::unique_ptr<Source>& source) {
        return source->group().name == group.name && source->group().format == group.format;
      });
      if (known == old.end()) {
        sources_.push_back(std::make_unique<Source>(fs_, std::move(group), options_, warnings_));
        continue;
      }
      (*known)->SetPaths(std::move(group.paths));
      sources_.push_back(std::move(*known));
      old.erase(known);
    }
    return !old.empty();
  }

  bool PollSources(bool logs, Writer writer) {
    bool changed = false;
    for (const std::unique_ptr<Source>& source : sources_) {
      if (IsLog(*source) == logs) changed |= source->Poll(writer);
    }
    return changed;
  }

  // Logs are imprecise and can be huge, so they are read only for what files lack.
  bool NeedsLogs() const {
    if (!options_.patterns.empty() || !options_.metric_patterns.empty()) return true;
    if (options_.keys.empty()) return !has_curve_file_;
    return std::ranges::any_of(options_.keys, [&](const std::string& key) {
      const auto owner = owners_.find(key);
      return owner == owners_.end() || IsLog(*owner->second.source);
    });
  }

  void Merge() {
    owners_.clear();
    series_.clear();
    has_curve_file_ = false;
    for (const std::unique_ptr<Source>& source : sources_) {
      if (IsLog(*source) && !reads_logs_) continue;
      source->history().ForEachSeries(
          [&](const std::string& key, Series& series) { Offer(*source, key, series); });
    }
  }

  // Sources come in order of trust, so the first to offer a key owns it.
  void Offer(const Source& source, const std::string& key, Series& series) {
    series.final_value.reset();
    // Logs that are read only for a --metric-pattern give nothing else.
    const bool only_patterns =
        has_curve_file_ && options_.keys.empty() && options_.patterns.empty();
    if (HasMetricPattern(key) ? !IsLog(source) : IsLog(source) && only_patterns) return;
    const Format format = source.group().format;
    has_curve_file_ = has_curve_file_ || (format < Format::kJson && !IsBookkeeping(key));
    if (!options_.keys.empty() && IsAsked(source.Qualify(key))) {
      owners_.try_emplace(source.Qualify(key), Owner{&source, &series});
      series_.try_emplace(source.Qualify(key), &series);
    }
    const auto [entry, is_first] = owners_.try_emplace(key, Owner{&source, &series});
    const Owner& owner = entry->second;
    if (is_first) {
      series_.emplace(key, &series);
    } else if (IsClosingResult(source) && series.points.size() == 1 &&
               !IsClosingResult(*owner.source)) {
      if (!owner.series->final_value) owner.series->final_value = series.points[0].value;
    } else if (format == owner.source->group().format && !IsLog(source) && !IsBookkeeping(key) &&
               !IsCopy(format, series, *owner.series)) {
      SeparateRivals(key, owner, {&source, &series});
    }
  }

  // train.csv and val.csv may both have a `loss`.
  void SeparateRivals(const std::string& key, const Owner& first, const Owner& second) {
    if (options_.keys.empty()) {
      series_.erase(key);
      for (const Owner& rival : {first, second}) series_[rival.source->Qualify(key)] = rival.series;
    } else if (IsAsked(key)) {
      warnings_.Add(
          second.source->group().paths.back(), 0,
          absl::StrCat("its '", key, "' was passed over for that of ", first.source->group().name,
                       "; the key '", second.source->Qualify(key), "' names this one"));
    }
  }

  // Warns where the steps are not from the field that was named, or that Diffusion Policy's are
  // from.
  void CheckStepKeys() {
    const std::string wanted = options_.step_key.empty() ? "global_step" : options_.step_key;
    const auto has_wanted = [&](const auto& key) { return key.second->step_key == wanted; };
    if (options_.keys.empty() && std::ranges::any_of(series_, has_wanted)) return;
    for (const auto& [key, owner] : owners_) {
      const FileGroup& group = owner.source->group();
      const std::string& used = owner.series->step_key;
      const bool is_expected = !options_.step_key.empty() ||
                               (group.format == Format::kDiffusionPolicy && !options_.keys.empty());
      if (!is_expected || used == wanted || (!options_.keys.empty() && !IsAsked(key))) continue;
      warnings_.Add(
          group.paths.back(), 0,
          absl::StrCat("no line has the step key '", wanted, "', so ",
                       used.empty() ? "lines are counted" : "'" + used + "' is used", " instead"));
    }
  }

  // Of the files that a key was read from, and of all while an asked key is missing.
  void SayDoubts() {
    const bool lacks_key = std::ranges::any_of(
        options_.keys, [&](const std::string& key) { return !series_.contains(key); });
    for (const std::unique_ptr<Source>& source : sources_) {
      if (!lacks_key && !OwnsAKey(*source)) continue;
      for (const std::string& doubt : source->history().Doubts()) {
        warnings_.Add(source->group().paths.back(), 0, doubt);
      }
    }
  }

  const ReadOptions options_;
  FileSystem& fs_;
  FileFinder finder_;
  FileWarnings warnings_;
  std::vector<FileGroup> output_streams_;
  std::vector<std::unique_ptr<Source>> sources_;  // In order of trust.
  bool reads_logs_ = true;

  // What Merge() makes of the sources.
  std::map<std::string, Owner> owners_;
  SeriesMap series_;
  bool has_curve_file_ = false;
};

Writer WriterOf(const pb::Task& task) {
  if (task.state() == pb::STATE_SUCCEEDED) return Writer::kSucceeded;
  return HasEnded(task.state()) ? Writer::kGone : Writer::kRunning;
}

SeedMetrics::SeedMetrics(TaskFiles files, ReadOptions options)
    : state_(std::make_unique<State>(std::move(files), std::move(options))) {}
SeedMetrics::SeedMetrics(SeedMetrics&&) noexcept = default;
SeedMetrics& SeedMetrics::operator=(SeedMetrics&&) noexcept = default;
SeedMetrics::~SeedMetrics() = default;

bool SeedMetrics::Poll(Writer writer) { return state_->Poll(writer); }

const SeriesMap& SeedMetrics::series() const { return state_->series_; }

const Series* SeedMetrics::Find(absl::string_view key) const {
  const auto found = series().find(key);
  return found == series().end() ? nullptr : found->second;
}

std::string SeedMetrics::HeadlineKey() const {
  for (const std::string& key : state_->options_.keys) {
    if (Find(key) != nullptr) return key;
  }
  std::vector<std::string> keys;
  for (const auto& [key, unused] : series()) keys.push_back(key);
  SortByInterest(keys);
  return keys.empty() || IsBookkeeping(keys.front()) ? "" : keys.front();
}

std::vector<std::string> SeedMetrics::KeysSeen() const {
  std::set<std::string> keys;
  for (const std::unique_ptr<Source>& source : state_->sources_) {
    for (std::string& key : source->history().KeysSeen()) keys.insert(std::move(key));
  }
  return {keys.begin(), keys.end()};
}

int SeedMetrics::rewinds() const {
  int count = 0;
  for (const std::unique_ptr<Source>& source : state_->sources_) {
    if (state_->OwnsAKey(*source)) count += source->history().rewinds();
  }
  return count;
}

bool SeedMetrics::IsBlank() const {
  return series().empty() && state_->finder_.groups().empty() &&
         std::ranges::all_of(state_->sources_, &Source::IsShort);
}

std::vector<std::string> SeedMetrics::TakeWarnings() { return state_->warnings_.Take(); }

}  // namespace seedbed::metrics
