#include "metrics/stats/direction.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace seedbed::metrics {
namespace {

using Phrase = std::span<const std::string>;

// "valTop1Acc" has the words val, top, 1 and acc.
std::vector<std::string> WordsOfKey(absl::string_view key) {
  const std::string text = absl::StrReplaceAll(key, {{"IoU", "Iou"}, {"NaN", "Nan"}});
  std::string spaced;
  for (size_t i = 0; i < text.size(); ++i) {
    const char before = i > 0 ? text[i - 1] : ' ';
    const char after = i + 1 < text.size() ? text[i + 1] : ' ';
    const bool capital_starts_word =
        absl::ascii_isupper(text[i]) && (absl::ascii_islower(before) || absl::ascii_islower(after));
    // A number stays with a single letter, as in f1 and r2.
    const bool number_starts_word = absl::ascii_isdigit(text[i]) && i > 1 &&
                                    absl::ascii_isalpha(before) && absl::ascii_isalpha(text[i - 2]);
    const bool number_ended = absl::ascii_isdigit(before) && absl::ascii_isalpha(text[i]);
    if (capital_starts_word || number_starts_word || number_ended) spaced += ' ';
    spaced += absl::ascii_isalnum(text[i]) ? absl::ascii_tolower(text[i]) : ' ';
  }
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

bool Mentions(Phrase phrase, std::initializer_list<absl::string_view> wanted) {
  return std::ranges::find_first_of(phrase, wanted) != phrase.end();
}

bool NamesGain(Phrase phrase) {
  return Mentions(
      phrase,
      {"score",     "scores",     "acc",    "accuracy", "reward", "rewards", "rew",   "return",
       "returns",   "success",    "win",    "f1",       "r2",     "auc",     "auroc", "auprc",
       "bleu",      "rouge",      "meteor", "map",      "ap",     "iou",     "miou",  "dice",
       "precision", "recall",     "psnr",   "ssim",     "ndcg",   "mrr",     "elbo",  "likelihood",
       "survival",  "throughput", "speed",  "fps",      "sps"});
}

bool NamesHarm(Phrase phrase) {
  return Mentions(
      phrase, {"loss",       "error",     "errors",     "err",     "mse",     "rmse", "mae",
               "mape",       "nll",       "perplexity", "ppl",     "bpc",     "bpb",  "bpd",
               "wer",        "cer",       "eer",        "fid",     "fvd",     "kid",  "lpips",
               "ece",        "brier",     "crps",       "kl",      "regret",  "cost", "collision",
               "collisions", "violation", "violations", "failure", "failures"});
}

bool NamesExpense(Phrase phrase) {
  return Mentions(phrase, {"time", "runtime", "walltime", "elapsed", "duration", "latency", "hours",
                           "minutes", "sec", "secs", "second", "seconds", "ms", "memory", "mem"});
}

// `loss_scale` and `reward_std` are about a score without being one.
bool NamesSomethingElse(Phrase phrase) {
  return Mentions(phrase, {"std", "var", "variance", "scale", "coef", "weight", "gap", "drop",
                           "neg", "negative", "penalty", "reduction", "improvement", "free"});
}

Direction DirectionOfPhrase(Phrase phrase) {
  const auto per = std::ranges::find(phrase, "per");
  const Phrase subject(phrase.begin(), per);
  const Phrase unit(per, phrase.end());
  if (NamesSomethingElse(subject)) return Direction::kUnknown;
  // `fid_score` and `reward_loss` are both harms.
  if (NamesHarm(subject)) return Direction::kLower;
  if (NamesGain(subject)) {
    // `time_to_success`, but not `survival_time`.
    const bool waits = NamesExpense(subject) && !Mentions(subject, {"survival"});
    return waits ? Direction::kUnknown : Direction::kHigher;
  }
  if (NamesExpense(subject) || (!unit.empty() && Mentions(subject, {"s", "us"})))
    return Direction::kLower;
  return NamesExpense(unit) || Mentions(unit, {"s"}) ? Direction::kHigher : Direction::kUnknown;
}

}  // namespace

Direction DirectionOfName(absl::string_view key) {
  const size_t slash = key.rfind('/');
  const std::vector<std::string> name = WordsOfKey(key.substr(slash + 1));
  if (slash == absl::string_view::npos) return DirectionOfPhrase(name);

  // A slash may stand for "per", as in `ms/step` and `it/s`.
  const std::vector<std::string> group = WordsOfKey(key.substr(0, slash));
  const Phrase before = Phrase(group).last(std::min<size_t>(group.size(), 1));
  if (name.size() == 1 && Mentions(before, {"ms", "s", "sec", "seconds"})) return Direction::kLower;
  if (name.size() == 1 && Mentions(name, {"s", "sec", "second"}) &&
      Mentions(before, {"it", "iter", "iters", "step", "steps", "samples", "tokens", "tok",
                        "frames", "img", "images"})) {
    return Direction::kHigher;
  }
  // Or the group is the metric and the name only its split, as in `Loss/train`.
  const bool is_split =
      name.size() == 1 && Mentions(name, {"train", "training", "val", "valid", "validation", "test",
                                          "eval", "mean", "total"});
  return DirectionOfPhrase(is_split ? group : name);
}

}  // namespace seedbed::metrics
