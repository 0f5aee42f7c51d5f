#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/experiments/bench/bench.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/plan/variants.h"

namespace seedbed::bench {
namespace {

Words WithoutOutputDir(const Words& words) {
  Words kept;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string flag = words[i].substr(0, words[i].find('='));
    if (flag != "--output_dir" && flag != "--output-dir") {
      kept.push_back(words[i]);
    } else if (flag == words[i] && i + 1 < words.size() && !absl::StartsWith(words[i + 1], "--")) {
      ++i;
    }
  }
  return kept;
}

absl::StatusOr<std::vector<Variation>> Multiply(const std::vector<Variation>& variations,
                                                const std::string& dimension) {
  const std::vector<absl::string_view> choices = absl::StrSplit(dimension, '|');
  RETURN_IF_ERROR(plan::CheckRunSize(variations.size() * choices.size(), 1));
  std::vector<Variation> product;
  for (const Variation& stem : variations) {
    for (const absl::string_view choice : choices) {
      ASSIGN_OR_RETURN(const Words words, SplitFlag("--variations", choice));
      if (WithoutOutputDir(words) != words) {
        return Invalid("--variations cannot set --output_dir, since each repeat gets its own");
      }
      Variation& variation = product.emplace_back(stem);
      if (words.empty()) continue;
      absl::StrAppend(&variation.text, stem.text.empty() ? "" : " ",
                      Printable(absl::StripAsciiWhitespace(choice)));
      variation.args.insert(variation.args.end(), words.begin(), words.end());
    }
  }
  return product;
}

absl::StatusOr<std::vector<Variation>> ReadVariations(const Options& options) {
  if (options.dimensions.empty()) {
    return Invalid("there is nothing to compare; give --variations '|--fp16|--bf16'");
  }
  std::vector<Variation> variations(1);
  for (const std::string& dimension : options.dimensions) {
    ASSIGN_OR_RETURN(variations, Multiply(variations, dimension));
  }
  std::set<Words> seen;
  for (const Variation& variation : variations) {
    if (seen.insert(variation.args).second) continue;
    return Invalid("--variations give '", variation.Label(),
                   "' twice; use --repeat-times to run each more than once");
  }
  return variations;
}

absl::StatusOr<size_t> FindBaseline(const std::vector<Variation>& variations,
                                    const std::string& text) {
  ASSIGN_OR_RETURN(const Words words, SplitFlag("--base-variation", text));
  Words known;
  for (const Variation& variation : variations) {
    if (variation.args == words) return known.size();
    known.push_back(variation.text);
  }
  const std::string hint = DidYouMean(text, known);
  return Invalid(
      "--base-variation '", Printable(text), "' is none of the variations",
      hint.empty() ? "; write a choice from each dimension, as in '" + known.back() + "'" : hint);
}

}  // namespace

absl::StatusOr<Experiment> ReadExperiment(const Options& options) {
  ASSIGN_OR_RETURN(const Words trainer, ReadTrainer("--base-cmd", options.base_command, options));
  Experiment experiment = {.command = WithoutOutputDir(trainer), .repeats = options.repeats};
  experiment.command.insert(experiment.command.end(), {"--output_dir", "{dir}"});
  ASSIGN_OR_RETURN(experiment.variations, ReadVariations(options));
  RETURN_IF_ERROR(plan::CheckRunSize(experiment.variations.size(), experiment.repeats));
  if (options.base_variation) {
    ASSIGN_OR_RETURN(experiment.baseline,
                     FindBaseline(experiment.variations, *options.base_variation));
  }
  experiment.keys = {options.target_key};
  if (experiment.keys[0].empty()) {
    return Invalid(
        "--target-metric-key must name a key of all_results.json, such as "
        "train_samples_per_second");
  }
  for (const absl::string_view key :
       absl::StrSplit(options.other_keys, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    if (std::ranges::count(experiment.keys, key) == 0) experiment.keys.emplace_back(key);
  }
  return experiment;
}

}  // namespace seedbed::bench
