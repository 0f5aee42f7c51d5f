#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_join.h"
#include "cli/experiments/hub/upload.h"
#include "cli/experiments/profile/profiles.h"
#include "cli/terminal/print.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/placeholders.h"
#include "coordinator/plan/variants.h"

namespace seedbed::profile {
namespace {

// A double holds every whole number up to here.
constexpr double kMostSteps = 9e15;

Words LerobotFixedArgs() {
  return {"--output_dir={dir}/train",
          "--steps={steps}",
          "--eval_freq=0",
          "--save_checkpoint=false",
          "--save_freq={steps}",
          "--wandb.enable=false",
          "--policy.push_to_hub=false",
          "--num_workers=0",
          "--log_freq=1",
          "--profile_mode={profile_mode}",
          "--profile_output_dir={dir}/profiling"};
}

absl::StatusOr<Words> ReadWordList(const Json& entry, const char* key) {
  const Json& list = entry[key];
  const auto is_word = [](const Json& word) {
    return word.is_string() && word.as_string().find('\0') == std::string::npos;
  };
  if (!list.is_array() || !std::ranges::all_of(list.as_array(), is_word)) {
    return Invalid("\"", key, R"(" must be a list of strings, such as ["--batch_size=8"])");
  }
  Words words;
  for (const Json& word : list.as_array()) words.push_back(word.as_string());
  return words;
}

absl::StatusOr<Policy> ParsePolicy(const std::string& name, const Json& entry) {
  if (!hub::IsPlainName(name)) {
    return Invalid(
        "that name cannot be a folder's; use up to 96 letters, digits and _ . -, "
        "starting with a letter or digit");
  }
  if (!entry.is_object()) return Invalid(R"(it must be an object with "steps" and "train_args")");
  const Words keys = {"steps", "train_args", "fixed_args"};
  for (const auto& [key, value] : entry.as_object()) {
    if (std::ranges::count(keys, key) > 0) continue;
    PrintWarning("policy '", name, "': the key '", Printable(key), "' is ignored",
                 DidYouMean(key, keys));
  }
  const double steps = entry["steps"].as_number();
  if (steps != std::trunc(steps) || steps < 1 || steps > kMostSteps) {
    return Invalid(R"("steps" must be a whole number from 1 up, not )",
                   Printable(entry["steps"].Dump({.allow_nan = true})));
  }
  Policy policy = {
      .name = name, .steps = static_cast<int64_t>(steps), .fixed_args = LerobotFixedArgs()};
  ASSIGN_OR_RETURN(policy.train_args, ReadWordList(entry, "train_args"));
  if (entry.Find("fixed_args") != nullptr) {
    ASSIGN_OR_RETURN(policy.fixed_args, ReadWordList(entry, "fixed_args"));
  }
  return policy;
}

absl::StatusOr<std::vector<Policy>> ParsePolicies(const Json& spec) {
  if (spec.as_object().empty()) return Invalid("it names no policy");
  RETURN_IF_ERROR(plan::CheckRunSize(spec.as_object().size(), 1));
  std::vector<Policy> policies;
  std::set<std::string> names;
  for (const auto& [name, entry] : spec.as_object()) {
    const std::string subject = absl::StrCat("policy '", Printable(name), "'");
    if (!names.insert(name).second) return Invalid(subject, " is there twice; remove one");
    absl::StatusOr<Policy> policy = ParsePolicy(name, entry);
    RETURN_IF_ERROR(Annotate(policy.status(), subject));
    policies.push_back(*std::move(policy));
  }
  return policies;
}

absl::StatusOr<std::vector<Policy>> SelectPolicies(const std::vector<Policy>& all,
                                                   const Words& names) {
  Words known;
  known.reserve(all.size());
  for (const Policy& policy : all) known.push_back(policy.name);
  std::vector<Policy> chosen;
  for (const std::string& name : names) {
    const auto policy = std::ranges::find(all, name, &Policy::name);
    if (policy == all.end()) {
      return Invalid("unknown policy '", Printable(name), "'; the spec has ",
                     absl::StrJoin(known, ", "), DidYouMean(name, known));
    }
    if (std::ranges::count(chosen, name, &Policy::name) == 0) chosen.push_back(*policy);
  }
  return chosen;
}

}  // namespace

Words Policy::Arguments(const std::string& dir, const std::string& mode) const {
  const plan::VariedValues values = {
      {"dir", EscapePlaceholders(dir)}, {"steps", absl::StrCat(steps)}, {"profile_mode", mode}};
  Words words;
  words.reserve(train_args.size() + fixed_args.size());
  for (const std::string& word : train_args) words.push_back(EscapePlaceholders(word));
  for (const std::string& word : fixed_args) words.push_back(plan::FillVaried(word, values));
  return words;
}

absl::StatusOr<std::vector<Policy>> LoadPolicies(const std::string& path, const Words& names) {
  if (!Exists(path)) return Invalid("there is no spec file ", path, "; name one with --spec-file");
  ASSIGN_OR_RETURN(const Json spec, ReadJsonObject(path));
  absl::StatusOr<std::vector<Policy>> all = ParsePolicies(spec);
  RETURN_IF_ERROR(Annotate(all.status(), path));
  if (names.empty()) return all;
  return SelectPolicies(*all, names);
}

}  // namespace seedbed::profile
