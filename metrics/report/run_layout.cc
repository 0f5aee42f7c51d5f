#include "metrics/report/run_layout.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <limits>
#include <map>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "metrics/report/seeds_used.h"

namespace seedbed::metrics {
namespace {

std::vector<std::string> StringsIn(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& element : array.as_array()) strings.push_back(element.as_string());
  return strings;
}

SeedLayout SeedFromTask(const Json& task, const std::string& variant_dir) {
  SeedLayout seed = {.name = task["name"].as_string(), .state = task["state"].as_string()};
  seed.files = FilesOfSeed(variant_dir, seed.name);
  if (task["seed"].is_int()) seed.seed = task["seed"].as_int();
  const Json::Array& attempts = task["attempts"].as_array();
  seed.resumed = attempts.size() > 1;
  for (const Json& attempt : attempts) {
    seed.resumed |= !attempt["checkpoint"].as_string().empty();
    seed.wall_time_s = seed.wall_time_s.value_or(0) + attempt["wall_time_s"].as_number();
  }
  return seed;
}

SequentialVerdict VerdictFrom(const Json& verdict) {
  SequentialVerdict result = {.variant = verdict["variant"].as_string(),
                              .baseline = verdict["baseline"].as_string(),
                              .result = verdict["result"].as_string(),
                              .explanation = verdict["explanation"].as_string()};
  if (verdict["diff"].is_number()) result.diff = verdict["diff"].as_number();
  if (verdict["diff_low"].is_number() && verdict["diff_high"].is_number()) {
    result.interval = {.low = verdict["diff_low"].as_number(),
                       .high = verdict["diff_high"].as_number()};
  }
  return result;
}

SequentialRule RuleFrom(const Json& record, const std::vector<SequentialVerdict>& verdicts) {
  const Json& rule = record["stopping_rule"];
  SequentialRule result = {
      .baseline = verdicts.empty() ? rule["baseline"].as_string() : verdicts[0].baseline,
      .reduction = Reduction::Parse(rule["reduce"].as_string()).value_or(Reduction())};
  if (rule.is_object()) result.minimize = rule["minimize"].as_bool();
  if (verdicts.empty() || !rule["max_seeds"].is_int()) return result;
  const auto count = [](const Json& number) {
    return std::clamp<int64_t>(number.as_int(), 0, std::numeric_limits<int>::max());
  };
  result.seeds_used = DescribeSeedsUsed(
      count(record["counts"]["succeeded"]) + count(record["counts"]["failed"]),
      count(rule["max_seeds"]) * std::ssize(record["variants"].as_array()),
      record["state"].as_string() == "succeeded" ||
          std::ranges::count(verdicts, "undecided", &SequentialVerdict::result) == 0);
  return result;
}

RunLayout LayoutFromRecord(const Json& record, const std::string& dir) {
  RunLayout run = {.name = record["name"].as_string(),
                   .dir = dir,
                   .monitor_keys = StringsIn(record["monitor_keys"]),
                   .metrics_from = StringsIn(record["metrics_from"])};
  for (const Json& verdict : record["verdicts"].as_array())
    run.verdicts.push_back(VerdictFrom(verdict));
  run.rule = RuleFrom(record, run.verdicts);
  std::map<std::string, size_t> positions;
  const auto variant_named = [&](const std::string& name) -> VariantLayout& {
    const auto [position, is_new] = positions.try_emplace(name, run.variants.size());
    if (is_new) run.variants.push_back({.name = name});
    return run.variants[position->second];
  };
  for (const Json& variant : record["variants"].as_array())
    variant_named(variant["name"].as_string());
  for (const Json& task : record["tasks"].as_array()) {
    if (task["kind"].as_string() != "train") continue;
    const std::string& variant = task["variant"].as_string();
    const std::string folder = variant.empty() ? "" : BaseName(DirName(task["dir"].as_string()));
    variant_named(variant).seeds.push_back(SeedFromTask(task, JoinPath(dir, folder)));
  }
  for (VariantLayout& variant : run.variants) {
    std::ranges::stable_sort(variant.seeds, [](const SeedLayout& a, const SeedLayout& b) {
      return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    });
  }
  return run;
}

// Has no seeds if `dir` has none, or cannot be listed.
VariantLayout VariantFromFolder(const std::string& dir, std::string name) {
  VariantLayout variant = {.name = std::move(name)};
  for (const int index : ListSeedIndexes(dir).value_or(std::vector<int>())) {
    variant.seeds.push_back({.name = SeedName(index), .files = FilesOfSeed(dir, SeedName(index))});
  }
  return variant;
}

absl::StatusOr<RunLayout> LayoutFromFolders(const std::string& dir) {
  RunLayout run = {
      .name = BaseName(AbsolutePath(dir)), .dir = dir, .variants = {VariantFromFolder(dir, "")}};
  if (!run.variants[0].seeds.empty()) return run;
  run.variants.clear();
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(dir));
  for (const std::string& name : names) {
    VariantLayout variant = VariantFromFolder(JoinPath(dir, name), name);
    if (!variant.seeds.empty()) run.variants.push_back(std::move(variant));
  }
  if (run.variants.empty()) {
    return absl::NotFoundError(
        absl::StrCat(dir, " has no run.json and no folders named train_0, train_1, ..."));
  }
  return run;
}

bool HasRecord(const std::string& dir) { return Exists(JoinPath(dir, "run.json")); }

absl::StatusOr<RunLayout> LoadRunLayout(const std::string& dir, RecordReader read_record) {
  if (!HasRecord(dir)) {
    // One variant's folder is still subject to what its run knows.
    const std::string variant_dir = AbsolutePath(dir);
    if (!HasRecord(DirName(variant_dir))) return LayoutFromFolders(dir);
    absl::StatusOr<RunLayout> run = LoadRunLayout(DirName(variant_dir), read_record);
    if (!run.ok()) return LayoutFromFolders(dir);
    std::erase_if(run->variants, [&](const VariantLayout& variant) {
      return variant.seeds.empty() || DirName(variant.seeds[0].files.dir) != variant_dir;
    });
    run->dir = dir;
    return run->variants.empty() ? LayoutFromFolders(dir) : run;
  }
  ASSIGN_OR_RETURN(const std::string text, read_record(dir));
  const absl::StatusOr<Json> record = Json::Parse(text);
  if (!record.ok()) return Annotate(record.status(), JoinPath(dir, "run.json"));
  // Other tools write files of this name too.
  if (!(*record)["tasks"].is_array()) return LayoutFromFolders(dir);
  RunLayout run = LayoutFromRecord(*record, dir);
  if (run.name.empty()) run.name = BaseName(AbsolutePath(dir));
  return run;
}

// The folders in `dir` if it is a folder of runs, of which at least one has a record; else none.
std::vector<std::string> RunFoldersIn(const std::string& dir) {
  if (HasRecord(dir) || !ListSeedIndexes(dir).value_or(std::vector<int>()).empty()) return {};
  std::vector<std::string> folders;
  for (const std::string& name : ListDirectory(dir).value_or(std::vector<std::string>())) {
    if (IsDirectory(JoinPath(dir, name))) folders.push_back(JoinPath(dir, name));
  }
  if (std::ranges::none_of(folders, HasRecord)) folders.clear();
  return folders;
}

}  // namespace

std::string SeedLayout::Label() const {
  return seed ? absl::StrCat(name, " (seed ", *seed, ")") : name;
}

absl::StatusOr<std::vector<RunLayout>> LoadRunLayouts(const std::string& dir,
                                                      RecordReader read_record) {
  std::vector<RunLayout> runs;
  for (const std::string& folder : RunFoldersIn(dir)) {
    absl::StatusOr<RunLayout> run = LoadRunLayout(folder, read_record);
    if (absl::IsNotFound(run.status())) continue;
    ASSIGN_OR_RETURN(runs.emplace_back(), std::move(run));
  }
  if (runs.empty()) {
    ASSIGN_OR_RETURN(runs.emplace_back(), LoadRunLayout(dir, read_record));
  }
  return runs;
}

absl::StatusOr<std::vector<int>> ListSeedIndexes(const std::string& dir) {
  std::error_code error;
  std::vector<int> indexes;
  for (std::filesystem::directory_iterator entry(dir, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = BaseName(entry->path().native());
    int index = 0;
    std::error_code ignored;
    if (absl::SimpleAtoi(absl::StripPrefix(name, "train_"), &index) && index >= 0 &&
        name == SeedName(index) && entry->is_directory(ignored)) {
      indexes.push_back(index);
    }
  }
  if (error) return Invalid("cannot list ", dir, ": ", error.message());
  std::ranges::sort(indexes);
  return indexes;
}

std::string SeedName(int index) { return absl::StrCat("train_", index); }

SeedFiles FilesOfSeed(absl::string_view variant_dir, absl::string_view name) {
  const std::string logs = JoinPath(variant_dir, "logs", name);
  return {.dir = JoinPath(variant_dir, name),
          .stdout_path = logs + ".stdout.txt",
          .stderr_path = logs + ".stderr.txt"};
}

}  // namespace seedbed::metrics
