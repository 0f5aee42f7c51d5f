#include "common/rundir/source_watch.h"

#include <algorithm>
#include <climits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/run/eviction.h"
#include "common/rundir/placeholders.h"
#include "common/rundir/run_files.h"

namespace seedbed {
namespace {

constexpr size_t kMostNamed = 3;
constexpr char kResumeMends[] = "; a resume takes it as it is now";

std::string IfMoved(const pb::SourceRun& source) {
  return absl::StrCat("if it was moved, resume with ", source.each() ? "--each" : "--after",
                      " and its new directory");
}

// "failed: REASON".
std::string DescribeBadEnd(const pb::Run& record) {
  return absl::StrCat(record.state() == pb::STATE_FAILED ? "failed" : "was cancelled",
                      record.reason().empty() ? "" : ": ", record.reason());
}

// 0 for a folder, whose time changes whenever its reader leaves a file in it.
absl::StatusOr<int64_t> SavedAtMs(const std::string& checkpoint) {
  ASSIGN_OR_RETURN(const auto file, FileSystem::Real().Open(checkpoint));
  return file->stamp().is_folder ? 0 : file->stamp().modified_ns / 1'000'000;
}

// Absent while the run is under way, which is told without reading its tasks.
absl::StatusOr<std::optional<SavedRun>> LoadIfEnded(const RunFiles& files) {
  const absl::StatusOr<pb::Run> header = files.LoadHeader();
  if (header.ok() && !HasEnded(header->state()) && !files.IsAbandoned()) return std::nullopt;
  ASSIGN_OR_RETURN(SavedRun run, files.LoadCurrent());
  return HasEnded(run.record.state()) ? std::optional(std::move(run)) : std::nullopt;
}

// Empty unless the run's host is on another machine, and has stopped renewing its note.
std::string DescribeSilence(const RunFiles& files) {
  const std::optional<ClaimNote> server = files.FindUnseenServer();
  if (!server || files.IsClaimed() || NowMs() - server->renewed_at_ms < ClaimNote::kSilenceMs) {
    return "";
  }
  return absl::StrCat("it was started on ", server->host,
                      ", and shows no sign of life; if that machine has gone, resume it");
}

int64_t EndedAtMs(const pb::Task& task) {
  return task.attempts().empty() ? 0 : LatestAttempt(task)->ended_at_ms();
}

// Whether `task` still has the result that `seed` was made from.
bool StillStands(const pb::SourceSeed& seed, const pb::Task& task) {
  return task.state() == pb::STATE_SUCCEEDED && EndedAtMs(task) == seed.ended_at_ms();
}

// Only an amendment redoes a seed, so most runs' tasks need not be read.
absl::StatusOr<bool> WasRedone(const RunFiles& files, const pb::SourceSeed& seed) {
  ASSIGN_OR_RETURN(const pb::RunSpec spec, files.LoadSpec());
  if (spec.amendments().empty()) return false;
  ASSIGN_OR_RETURN(const SavedRun run, files.LoadCurrent());
  return std::ranges::none_of(run.record.tasks(), [&](const pb::Task& task) {
    return task.dir() == seed.dir() && StillStands(seed, task);
  });
}

// Matches the seeds of an --each source that has ended with the follow-up's variants.
class SeedMatcher {
 public:
  SeedMatcher(const pb::RunSpec& spec, const SavedRun& source, const CheckpointLookup& find)
      : spec_(spec), source_(source), find_checkpoint_(find) {
    for (int at = 0; at < spec.variants_size(); ++at) {
      followers_[spec.variants(at).source_variant()].push_back(at);
    }
    for (const pb::Variant& variant : source.spec.variants()) {
      patterns_[variant.name()] = variant.train().checkpoint_pattern();
    }
  }

  absl::Status Fill(SourceNews* news) {
    for (const pb::Task& task : source_.record.tasks()) {
      if (task.kind() == pb::KIND_TRAIN) Match(task, &news->seeds);
    }
    const std::string title = SourceTitle(news->source);
    if (news->seeds.empty()) {
      return Invalid(title, " has no seed that succeeded; it ", DescribeBadEnd(source_.record));
    }
    if (news->seeds.size() > kMaxTasks) {
      return Invalid(title, " has too many seeds for a run of at most ", kMaxTasks);
    }
    if (without_checkpoint_ == news->seeds.size()) {
      return Invalid("no seed of ", title, " has a checkpoint for {source.checkpoint}; ",
                     "--checkpoint-pattern says where it lies in a seed's directory");
    }
    news->source.set_doubt(Printable(DescribeFlaws(title)));
    return absl::OkStatus();
  }

 private:
  void Match(const pb::Task& task, std::vector<SourceNews::Seed>* seeds) {
    const bool succeeded = task.state() == pb::STATE_SUCCEEDED;
    const auto followers = followers_.find(task.variant());
    if (!succeeded || followers == followers_.end()) {
      (succeeded ? of_later_variants_ : unfinished_).push_back(TaskLabel(task));
    }
    if (followers == followers_.end()) return;
    bool redone = false;
    for (const int at : followers->second) {
      const pb::Variant& variant = spec_.variants(at);
      const pb::SourceSeed* known = SourceSeedOf(variant, task.seed());
      redone |= known != nullptr && !StillStands(*known, task);
      if (!succeeded) continue;
      pb::SourceSeed& seed = seeds->emplace_back(SourceNews::Seed{.variant = at}).source;
      seed.set_seed(task.seed());
      seed.set_dir(task.dir());
      seed.set_ended_at_ms(EndedAtMs(task));
      if (known == nullptr && UsesSourceCheckpoint(variant.train())) AddCheckpoint(variant, &seed);
    }
    if (redone) redone_.push_back(TaskLabel(task));
    if (succeeded && !redone && WasRedoneOnRequest(task)) second_tries_.push_back(TaskLabel(task));
  }

  void AddCheckpoint(const pb::Variant& variant, pb::SourceSeed* seed) {
    const std::string& own = variant.train().checkpoint_pattern();
    seed->set_checkpoint(
        find_checkpoint_(seed->dir(), own.empty() ? patterns_[variant.source_variant()] : own));
    if (seed->checkpoint().empty()) {
      ++without_checkpoint_;
    } else {
      seed->set_checkpoint_saved_at_ms(SavedAtMs(seed->checkpoint()).value_or(0));
    }
  }

  // What a reader of the follow-up's numbers could not tell from them.
  std::string DescribeFlaws(const std::string& title) const {
    constexpr size_t kMostBytes = 900;
    std::vector<std::string> flaws;
    const auto add = [&](const char* what, const std::vector<std::string>& labels) {
      if (!labels.empty()) flaws.push_back(what + ListSome(labels, kMostNamed));
    };
    add("left out for not having succeeded there: ", unfinished_);
    add("left out for being of variants that were added later: ", of_later_variants_);
    add("redone there since they were followed here: ", redone_);
    add("redone there, which flatters a variant if it was for their scores: ", second_tries_);
    if (source_.spec.stopping_rule().until_best()) {
      flaws.emplace_back(
          "the variants were raced there, so the seeds of the race flatter its winner and "
          "understate those that were dropped");
    } else if (source_.record.batches() > 1) {
      flaws.emplace_back(
          "seeds were added there after a look at the first, which makes false findings likelier");
    }
    const pb::SourceRun* inherited = EachSource(source_.spec);
    if (inherited != nullptr && !inherited->doubt().empty()) flaws.push_back(inherited->doubt());
    if (flaws.empty()) return "";
    return absl::StrCat("of ", title, ", ", absl::StrJoin(flaws, "; ")).substr(0, kMostBytes);
  }

  const pb::RunSpec& spec_;
  const SavedRun& source_;
  const CheckpointLookup& find_checkpoint_;
  // Both by the name of the source's variant.
  std::map<std::string, std::vector<int>> followers_;
  std::map<std::string, std::string> patterns_;
  // Labels of the source's seeds.
  std::vector<std::string> unfinished_, of_later_variants_, redone_, second_tries_;
  size_t without_checkpoint_ = 0;
};

}  // namespace

SourceWatch::SourceWatch(const pb::RunSpec& spec, int position, CheckpointLookup find_checkpoint)
    : position_(position),
      find_checkpoint_(std::move(find_checkpoint)),
      // Any generation will do, since a source that is resumed is still the same run.
      anchor_(spec.sources(position).dir(), spec.sources(position).id(), INT_MAX) {}

absl::StatusOr<SourceNews> SourceWatch::Look(const pb::RunSpec& spec) {
  SourceNews news = {.position = position_, .source = spec.sources(position_)};
  pb::SourceRun& source = news.source;
  const auto wait = [&](const std::string& doubt) {
    source.set_doubt(Printable(doubt));
    return news;
  };
  const absl::StatusOr<std::string> found = anchor_.Find();
  if (absl::IsAborted(found.status())) {
    return Invalid(SourceTitle(source), ", which it follows, is gone: ", found.status().message(),
                   "; ", IfMoved(source));
  }
  if (!found.ok()) {
    return wait(absl::StrCat("it cannot be seen in ", source.dir(), "; cancel this run, and ",
                             IfMoved(source)));
  }
  if (*found != source.dir()) source.set_dir(RealPath(*found));

  const RunFiles files(source.dir());
  const absl::StatusOr<std::optional<SavedRun>> ended = LoadIfEnded(files);
  if (!ended.ok()) return wait(std::string(ended.status().message()));
  // Another run may have taken the path since it was found.
  if (!*ended || (*ended)->spec.id() != source.id()) return wait(DescribeSilence(files));
  const pb::Run& record = (*ended)->record;
  source.set_awaited(false);
  source.clear_doubt();
  if (source.each()) {
    RETURN_IF_ERROR(SeedMatcher(spec, **ended, find_checkpoint_).Fill(&news));
  } else if (record.state() != pb::STATE_SUCCEEDED) {
    return Invalid(SourceTitle(source), ", which it follows, ", DescribeBadEnd(record));
  }
  return news;
}

absl::Status CheckSourceSeed(const pb::Launch& launch) {
  if (!launch.has_source_run()) return absl::OkStatus();
  const pb::SourceRun& source = launch.source_run();
  const pb::SourceSeed& seed = launch.source_seed();
  const auto lost = [&](const auto&... what) {
    return absl::DataLossError(
        absl::StrCat("seed ", launch.seed(), " of ", SourceTitle(source), what...));
  };
  if (!launch.has_source_seed()) return lost(" has not succeeded; resume that run, then this one");
  const RunFiles files(source.dir());
  if (files.ReadId().value_or("") != source.id()) {
    return Invalid(SourceTitle(source), " cannot be seen in ", source.dir(), "; ", IfMoved(source));
  }
  if (!IsWithin(seed.dir(), source.dir())) return lost(" has left ", seed.dir(), kResumeMends);
  ASSIGN_OR_RETURN(const bool redone, WasRedone(files, seed));
  if (redone) return lost(" has been redone since this run found it", kResumeMends);
  if (!UsesSourceCheckpoint(launch.command())) return absl::OkStatus();
  if (seed.checkpoint().empty()) {
    return lost(" has no whole checkpoint in ", seed.dir(), " for {source.checkpoint}");
  }
  if (SavedAtMs(seed.checkpoint()).value_or(-1) == seed.checkpoint_saved_at_ms()) {
    return absl::OkStatus();
  }
  return lost(" no longer has the checkpoint that it ended with, ", seed.checkpoint(),
              kResumeMends);
}

}  // namespace seedbed
