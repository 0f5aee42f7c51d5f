#include "cli/experiments/provenance.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/client/run_lookup.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/archive.h"
#include "common/os/files.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"
#include "coordinator/compose/tree.h"
#include "coordinator/compose/yaml_reader.h"

namespace seedbed {
namespace {

using Facts = std::map<std::string, std::string>;
using Differences = std::vector<Difference>;

void AddDifferences(const char* topic, const std::string& prefix, const Facts& a, const Facts& b,
                    Differences* out) {
  const auto value = [](const Facts& facts, const std::string& name) {
    return facts.contains(name) ? std::optional(facts.at(name)) : std::nullopt;
  };
  for (const std::string& name : DifferingFiles(a, b)) {
    out->push_back({topic, prefix + name, value(a, name), value(b, name)});
  }
}

// Leaves out what sets any two runs apart.
std::string Neutral(const pb::RunSpec& spec, const pb::Variant& variant, const std::string& text) {
  return absl::StrReplaceAll(
      text, {{spec.dir(), "{run_dir}"}, {variant.group(), "{group}"}, {spec.id(), "{run_id}"}});
}

void Flatten(const compose::Value& value, const std::string& path, Facts* facts) {
  if (!value.is_map() || value.entries().empty()) {
    if (!path.empty()) (*facts)[path] = value.Repr();
    return;
  }
  for (const auto& [key, child] : value.entries()) {
    Flatten(child, compose::JoinKeyPath(path, key.Str()), facts);
  }
}

Facts ConfigOf(const SavedRun& run, const pb::Variant& variant) {
  const std::string path = VariantConfigPath(JoinPath(run.record.dir(), variant.folder()));
  Facts facts;
  Flatten(compose::LoadYamlFile(path).value_or(compose::Value()), "", &facts);
  for (auto& [key, value] : facts) value = Neutral(run.spec, variant, value);
  return facts;
}

Facts CommandOf(const SavedRun& run, const pb::Variant& variant) {
  const pb::Command& train = variant.train();
  Facts facts = {{"", Neutral(run.spec, variant, ShellJoin(train.args()))}};
  if (!train.chdir().empty()) facts["--chdir"] = train.chdir();
  if (!run.spec.setup().empty()) facts["--setup"] = run.spec.setup();
  return facts;
}

Facts VariablesOf(const pb::Variant& variant) {
  Facts facts;
  for (const std::string& entry : variant.train().env()) {
    const size_t equals = entry.find('=');
    facts[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return facts;
}

void CompareVariants(const SavedRun& a, const pb::Variant& ours, const SavedRun& b,
                     const pb::Variant& theirs, const std::string& prefix, Differences* out) {
  AddDifferences("config", prefix, ConfigOf(a, ours), ConfigOf(b, theirs), out);
  AddDifferences("command", prefix, CommandOf(a, ours), CommandOf(b, theirs), out);
  const size_t first = out->size();
  AddDifferences("env", prefix, VariablesOf(ours), VariablesOf(theirs), out);
  for (size_t i = first; i < out->size(); ++i) {
    Difference& variable = (*out)[i];
    if (!NamesSecret(variable.name)) continue;
    if (variable.a) variable.a = "(a secret)";
    if (variable.b) variable.b = "(another secret)";
  }
}

// The distinct attempts that results rest on, by what `key_of` gives; failing those, any that ran.
template <typename KeyOf>
std::map<std::string, const pb::Attempt*> Distinct(const std::vector<const pb::Task*>& seeds,
                                                   KeyOf key_of) {
  const bool any_succeeded = std::ranges::count(seeds, pb::STATE_SUCCEEDED, &pb::Task::state) > 0;
  std::map<std::string, const pb::Attempt*> attempts;
  for (const pb::Task* seed : seeds) {
    const pb::Attempt* attempt = LatestStarted(*seed);
    if (attempt == nullptr || (any_succeeded && seed->state() != pb::STATE_SUCCEEDED)) continue;
    attempts.emplace(key_of(*attempt), attempt);
  }
  return attempts;
}

// Some seeds of one run.
class Side {
 public:
  Side(const SavedRun& run, std::vector<const pb::Task*> seeds)
      : archive_(run.record.dir()), seeds_(std::move(seeds)) {}

  static Side Whole(const SavedRun& run) {
    std::vector<const pb::Task*> seeds;
    for (const pb::Task& task : run.record.tasks()) {
      if (task.has_seed()) seeds.push_back(&task);
    }
    return {run, std::move(seeds)};
  }

  // Empty for an attempt that has none.
  std::map<std::string, const pb::Attempt*> Codes() const {
    return Distinct(seeds_, [](const pb::Attempt& attempt) { return attempt.code().id(); });
  }
  bool HasAllCode() const { return !Codes().empty() && !Codes().contains(""); }
  std::string CodeInWords() const {
    std::vector<std::string> names;
    for (const auto& [id, attempt] : Codes()) {
      names.push_back(id.empty() ? kNotRecorded : DescribeCode(attempt->code()));
    }
    return names.empty() ? kNotRecorded : absl::StrJoin(names, " and ");
  }

  // In these, a name whose value differs between seeds has each.
  Facts Files() const {
    Values values;
    for (const auto& [id, attempt] : Codes()) {
      for (const auto& [path, digest] :
           archive_.LoadManifest(attempt->code()).value_or(Manifest())) {
        values[path].insert(digest.substr(0, 7));
      }
    }
    return Joined(values);
  }
  Facts Packages() const {
    Values values;
    for (const auto& [id, attempt] : Distinct(seeds_, std::mem_fn(&pb::Attempt::packages))) {
      const absl::StatusOr<Json> found = archive_.LoadPackages(id);
      if (!found.ok()) continue;
      values["python"].insert((*found)["python"].as_string());
      for (const auto& [name, version] : (*found)["packages"].as_object()) {
        values[name].insert(version.as_string());
      }
    }
    return Joined(values);
  }
  Facts Machines() const {
    Values values;
    for (const pb::Task* seed : seeds_) {
      const pb::Attempt* attempt = LatestStarted(*seed);
      if (attempt == nullptr) continue;
      for (const std::string& model : attempt->gpu_models()) values["GPU"].insert(model);
      if (attempt->has_gpu_driver()) values["driver"].insert(attempt->gpu_driver());
    }
    return Joined(values);
  }

 private:
  using Values = std::map<std::string, std::set<std::string>>;

  static Facts Joined(const Values& values) {
    Facts facts;
    for (const auto& [name, each] : values) facts[name] = absl::StrJoin(each, " and ");
    return facts;
  }

  CodeArchive archive_;
  std::vector<const pb::Task*> seeds_;
};

void CompareCode(const Side& a, const Side& b, Differences* out) {
  const bool known = a.HasAllCode() && b.HasAllCode();
  const auto id = [](const auto& entry) { return entry.first; };
  if (known && std::ranges::equal(a.Codes(), b.Codes(), {}, id, id)) return;
  out->push_back({"code", "", a.CodeInWords(), b.CodeInWords()});
  const Facts ours = a.Files();
  const Facts theirs = b.Files();
  if (known && !ours.empty() && !theirs.empty()) AddDifferences("file", "", ours, theirs, out);
}

void ComparePackagesAndMachines(const Side& a, const Side& b, Differences* out) {
  const Facts ours = a.Packages();
  const Facts theirs = b.Packages();
  if (ours.empty() == theirs.empty()) {
    AddDifferences("package", "", ours, theirs, out);
  } else {
    out->push_back({"packages", "", ours.empty() ? kNotRecorded : "recorded",
                    theirs.empty() ? kNotRecorded : "recorded"});
  }
  AddDifferences("machine", "", a.Machines(), b.Machines(), out);
}

}  // namespace

absl::StatusOr<SavedRun> LoadNamedRun(const ClientOptions& client, const std::string& run) {
  ASSIGN_OR_RETURN(const std::string dir, FindSubmittedRun(client, run));
  return RunFiles(dir).LoadCurrent();
}

const pb::Attempt* LatestStarted(const pb::Task& seed) {
  const auto found = std::find_if(seed.attempts().rbegin(), seed.attempts().rend(),
                                  [](const pb::Attempt& attempt) { return attempt.pid() != 0; });
  return found == seed.attempts().rend() ? nullptr : &*found;
}

std::vector<Difference> CompareRuns(const SavedRun& a, const SavedRun& b) {
  Differences differences;
  const auto& theirs = b.spec.variants();
  const bool lone = a.spec.variants_size() == 1 && theirs.size() == 1;
  Facts our_names;
  Facts their_names;
  const auto note = [](const pb::Variant& variant, Facts* names) {
    (*names)[variant.name().empty() ? "with no name" : variant.name()] = "present";
  };
  for (const pb::Variant& variant : theirs) note(variant, &their_names);
  for (const pb::Variant& variant : a.spec.variants()) {
    note(variant, &our_names);
    const auto match =
        lone ? theirs.begin() : std::ranges::find(theirs, variant.name(), &pb::Variant::name);
    if (match == theirs.end()) continue;
    CompareVariants(a, variant, b, *match, lone ? "" : variant.name() + ": ", &differences);
  }
  if (!lone) AddDifferences("variant", "", our_names, their_names, &differences);
  CompareCode(Side::Whole(a), Side::Whole(b), &differences);
  ComparePackagesAndMachines(Side::Whole(a), Side::Whole(b), &differences);
  return differences;
}

std::vector<Difference> CompareSoftware(const SavedRun& a, const pb::Task& a_seed,
                                        const SavedRun& b, const pb::Task& b_seed) {
  Differences differences;
  CompareCode(Side(a, {&a_seed}), Side(b, {&b_seed}), &differences);
  ComparePackagesAndMachines(Side(a, {&a_seed}), Side(b, {&b_seed}), &differences);
  return differences;
}

std::string DescribeDifference(const Difference& difference) {
  return Printable(absl::StrCat(difference.topic, difference.name.empty() ? "" : " ",
                                difference.name, difference.name.ends_with(": ") ? "" : ": ",
                                difference.a.value_or("(none)"), " -> ",
                                difference.b.value_or("(none)")));
}

}  // namespace seedbed
