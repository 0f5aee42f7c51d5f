#include "metrics/read/keys.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

using Words = std::initializer_list<absl::string_view>;

// Whether a word starts at `at` for its capital: EpRet and LossV have two, mAP and mIoU one.
bool StartsCapitalWord(absl::string_view key, size_t at) {
  if (at < 2 || !absl::ascii_isupper(key[at]) || !absl::ascii_islower(key[at - 1])) return false;
  const bool goes_on = at + 1 < key.size() && absl::ascii_islower(key[at + 1]);
  return absl::ascii_islower(key[at - 2]) || (goes_on && absl::ascii_isalpha(key[at - 2]));
}

// A key, split into its words. Letter case does not matter. The key must outlive it.
class KeyWords {
 public:
  explicit KeyWords(absl::string_view key) {
    size_t start = 0;
    for (size_t at = 0; at <= key.size(); ++at) {
      const bool parts = at == key.size() || absl::StrContains("/_-. @", key[at]);
      if (!parts && !StartsCapitalWord(key, at)) continue;
      words_.push_back(key.substr(start, at - start));
      start = parts ? at + 1 : at;
    }
  }

  bool Has(Words wanted) const {
    return std::ranges::any_of(words_, [&](auto word) { return IsAnyWord(word, wanted); });
  }

  bool IsScore() const {
    return Has({"score",   "acc",     "accuracy", "reward",    "rew",    "return",
                "success", "f1",      "auc",      "auroc",     "bleu",   "rouge",
                "map",     "iou",     "miou",     "precision", "recall", "psnr",
                "ret",     "returns", "rewards",  "scores"});
  }
  bool IsLoss() const {
    return Has({"loss", "error", "err", "mse", "rmse", "mae", "nll", "perplexity", "ppl", "wer",
                "cer", "fid", "regret", "losses"});
  }
  bool IsDuration() const {
    return Has({"time", "runtime", "elapsed", "duration", "latency", "sec", "seconds", "ms"});
  }
  bool IsSetting() const {
    return Has({"weight",  "coef",     "coeff", "scale",   "factor",   "threshold",
                "thresh",  "lambda",   "decay", "dropout", "momentum", "gamma",
                "warmup",  "patience", "size",  "dim",     "layers",   "seed",
                "workers", "interval", "freq",  "every"});
  }
  // Whether it has a word for something that is counted, and none that makes a statistic of it.
  bool Counts(Words units) const {
    return Has(units) && !IsScore() && !IsLoss() && !IsDuration() && !IsSetting() &&
           !Has({"best", "max", "min", "mean", "avg", "average", "std", "per", "len", "length",
                 "rate", "s", "start", "left", "remaining", "norm", "skip", "skipped"});
  }
  bool IsBookkeeping() const {
    if (Has({"prof", "totals"})) return true;
    if (IsScore() || IsLoss()) return false;
    return IsDuration() ||
           Has({"epoch",     "epochs",   "epch",     "step",      "steps",      "iter",
                "iteration", "lr",       "learning", "seed",      "second",     "s",
                "fps",       "flos",     "grad",     "grdn",      "pid",        "port",
                "rank",      "batch",    "smpl",     "ep",        "eta",        "gpu",
                "timestamp", "cuda",     "device",   "index",     "attempt",    "size",
                "samples",   "version",  "workers",  "hp",        "iterations", "timesteps",
                "updates",   "nupdates", "frames",   "interacts", "episodes",   "sps"});
  }

  // Lower is more interesting.
  int Rank() const {
    if (IsBookkeeping()) return 9;
    // One of a numbered family, such as each test episode's reward.
    const absl::string_view last = words_.back();
    if (last.size() > 2 && std::ranges::all_of(last, absl::ascii_isdigit)) return 8;
    const bool held_out = Has({"test", "eval", "val", "valid", "validation"});
    if (IsScore()) return Has({"test"}) ? 0 : (held_out ? 1 : 2);
    if (IsLoss()) return held_out ? 3 : 4;
    return held_out ? 5 : 6;
  }

 private:
  absl::InlinedVector<absl::string_view, 8> words_;
};

// Counters from the finest to the coarsest. `names` are sure, and `units` are words of other names.
struct CounterKind {
  Words names;
  Words units;
  CounterName::Period period = CounterName::Period::kNone;
};

}  // namespace

bool IsBookkeeping(absl::string_view key) { return KeyWords(key).IsBookkeeping(); }

bool DependsOnMachine(absl::string_view key) {
  const KeyWords words(key);
  if (words.IsScore() || words.IsLoss()) return false;
  // Stable-Baselines3's time, and a unit as in `it/s` or `data_s`.
  if (key == "t" || absl::EndsWith(key, "/s") || absl::EndsWith(key, "_s")) return true;
  return words.IsDuration() ||
         words.Has({"prof",       "totals", "second",    "secs", "fps",      "sps",    "ips",
                    "throughput", "eta",    "timestamp", "wall", "walltime", "mfu",    "gpu",
                    "cpu",        "cuda",   "mem",       "pid",  "port",     "attempt"});
}

bool IsOutcome(absl::string_view key) {
  const KeyWords words(key);
  return (words.IsScore() || words.IsLoss()) && !words.IsSetting();
}

bool IsSetting(absl::string_view key) { return KeyWords(key).IsSetting(); }

std::optional<CounterName> AsCounter(absl::string_view key) {
  using Period = CounterName::Period;
  // `time/iterations` is no time.
  const KeyWords words(key.substr(key.rfind('/') + 1));
  const bool of_one_episode = words.Has({"ep", "episode"}) && !words.Has({"total", "global"});
  int rank = 0;
  std::optional<CounterName> likely;
  for (const CounterKind& kind : std::initializer_list<CounterKind>{
           {.names = {"global_step", "step", "trainer/global_step", "train/global_step",
                      "time/total_timesteps", "total_timesteps", "timestep", "env_step", "t_env",
                      "_step"},
            .units = {"step", "steps", "timestep", "timesteps", "nsteps", "interacts",
                      "interactions", "frame", "frames", "transitions"}},
           {.names = {"iteration", "iter", "training_iteration", "update"},
            .units = {"iteration", "iterations", "iter", "iters", "itr", "it", "niter", "update",
                      "updates", "nupdates"}},
           {.units = {"batch", "batches", "minibatch"}},
           {.units = {"samples", "examples", "tokens", "images", "kimg", "seen", "tick"}},
           {.names = {"generation", "episode"}, .units = {"episodes"}, .period = Period::kEpisode},
           {.names = {"epoch"},
            .units = {"epoch", "epochs", "round", "rounds", "t"},
            .period = Period::kEpoch}}) {
    for (const absl::string_view name : kind.names) {
      ++rank;
      if (absl::EqualsIgnoreCase(name, key)) return {{rank, true, false, kind.period}};
    }
    ++rank;
    // `ms/batch` is a time.
    if (!likely && !of_one_episode && words.Counts(kind.units) && !absl::StartsWith(key, "ms/")) {
      likely = {.rank = rank, .is_total = words.Has({"total", "global", "cumulative"})};
    }
  }
  return likely;
}

bool IsEpisodeLog(absl::string_view path) {
  return absl::EndsWith(path, ".csv") &&
         KeyWords(path.substr(path.rfind('/') + 1)).Has({"monitor", "episodes", "episode"});
}

void SortByInterest(std::vector<std::string>& keys) {
  std::vector<std::pair<int, std::string>> ranked;
  ranked.reserve(keys.size());
  for (std::string& key : keys) {
    const int rank = KeyWords(key).Rank();
    ranked.emplace_back(rank, std::move(key));
  }
  std::ranges::sort(ranked);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = std::move(ranked[i].second);
}

}  // namespace seedbed::metrics
