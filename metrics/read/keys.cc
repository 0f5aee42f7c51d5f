#include "metrics/read/keys.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace seedbed::metrics {
namespace {

using Words = std::initializer_list<absl::string_view>;

// A key, split into its lower-case words.
class KeyWords {
 public:
  explicit KeyWords(absl::string_view key)
      : words_(absl::StrSplit(absl::AsciiStrToLower(key), absl::ByAnyChar("/_-. @"))) {}

  bool Has(Words wanted) const {
    return std::ranges::find_first_of(words_, wanted) != words_.end();
  }

  bool IsScore() const {
    return Has({"score", "acc", "accuracy", "reward", "rew", "return", "success", "f1", "auc",
                "auroc", "bleu", "rouge", "map", "iou", "miou", "precision", "recall", "psnr"});
  }
  bool IsLoss() const {
    return Has({"loss", "error", "err", "mse", "rmse", "mae", "nll", "perplexity", "ppl", "wer",
                "cer", "fid", "regret"});
  }
  bool IsDuration() const {
    return Has({"time", "runtime", "elapsed", "duration", "latency", "sec", "seconds", "ms"});
  }
  bool IsBookkeeping() const {
    if (Has({"prof", "totals"})) return true;
    if (IsScore() || IsLoss()) return false;
    return IsDuration() ||
           Has({"epoch",   "epochs",   "epch",    "step",      "steps",   "iter",   "iteration",
                "lr",      "learning", "seed",    "second",    "s",       "fps",    "flos",
                "grad",    "grdn",     "pid",     "port",      "rank",    "batch",  "smpl",
                "ep",      "eta",      "gpu",     "timestamp", "cuda",    "device", "index",
                "attempt", "size",     "samples", "version",   "workers", "hp"});
  }

  // Lower is more interesting.
  int Rank() const {
    if (IsBookkeeping()) return 9;
    // One of a numbered family, such as each test episode's reward.
    const std::string& last = words_.back();
    if (last.size() > 2 && std::ranges::all_of(last, absl::ascii_isdigit)) return 8;
    const bool held_out = Has({"test", "eval", "val", "valid", "validation"});
    if (IsScore()) return Has({"test"}) ? 0 : (held_out ? 1 : 2);
    if (IsLoss()) return held_out ? 3 : 4;
    return held_out ? 5 : 6;
  }

 private:
  std::vector<std::string> words_;
};

}  // namespace

bool IsBookkeeping(absl::string_view key) { return KeyWords(key).IsBookkeeping(); }

bool LowerIsBetter(absl::string_view key) {
  const KeyWords words(key);
  return words.IsLoss() || (words.IsDuration() && !words.IsScore() && !words.Has({"per"}));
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
