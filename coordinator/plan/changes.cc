#include "coordinator/plan/changes.h"

#include <algorithm>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/run/amendment.h"
#include "common/run/packing.h"
#include "common/run/resources.h"
#include "common/run/sources.h"
#include "common/run/warnings.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

absl::Status CheckStoppingRuleAllows(const ResumeRequest& request) {
  if (!request.added_seeds.empty()) {
    return Invalid(
        "--add-seeds: this run chooses its own seeds, and more would void its error rates; resume "
        "it without, or start a new run with a higher --max-seeds");
  }
  if (request.changes.axes.empty()) return absl::OkStatus();
  return Invalid(
      "--vary: this run's stopping rule has shared out its error rate among the variants that it "
      "began with, and one more would void that; start a new run with all of them");
}

absl::Status AddSeeds(const std::vector<int64_t>& seeds, pb::RunSpec* spec) {
  if (seeds.empty()) return absl::OkStatus();
  const std::vector<int64_t> earlier = SeedsOf(*spec);
  const std::unordered_set<int64_t> known(earlier.begin(), earlier.end());
  for (const int64_t seed : seeds) {
    if (known.contains(seed)) return Invalid("--add-seeds: the run has seed ", seed, " already");
  }
  RETURN_IF_ERROR(CheckRunSize(spec->variants_size(), known.size() + seeds.size()));
  spec->add_batches()->mutable_seeds()->Add(seeds.begin(), seeds.end());
  return absl::OkStatus();
}

// Adds to `changed` the names of those that get a new value.
void SetVariables(const std::vector<std::string>& entries, pb::Variant* variant,
                  std::set<std::string>* changed) {
  const VariedValues values = ValuesOf(*variant);
  pb::Command& train = *variant->mutable_train();
  for (const std::string& entry : entries) {
    const std::string name = entry.substr(0, entry.find('='));
    const std::string filled = FillVaried(entry, values);
    if (name != entry && std::ranges::count(train.env(), filled) == 0) changed->insert(name);
    for (auto* list : {train.mutable_env(), train.mutable_passed_env()}) {
      const auto names_it = [&](const std::string& old) {
        return old == name || absl::StartsWith(old, name + "=");
      };
      list->erase(std::remove_if(list->begin(), list->end(), names_it), list->end());
    }
    *(name == entry ? train.add_passed_env() : train.add_env()) = filled;
  }
  GiveMonitorItsVariables(variant);
}

// Whether some seed has done work that will count. An interrupted one may go on from a checkpoint;
// but in a run that failed before any seed succeeded, a variable is taken to be the cure.
bool HasWorkThatStands(const pb::Run& record) {
  const pb::Counts& counts = record.counts();
  if (counts.succeeded() + counts.running() > 0) return true;
  return counts.failed() == 0 && std::ranges::any_of(record.tasks(), [](const pb::Task& task) {
           return task.kind() == pb::KIND_TRAIN && CountStandingAttempts(task) > 0 &&
                  task.attempts().rbegin()->started_at_ms() > 0;
         });
}

absl::Status ChangeVariables(const std::vector<std::string>& entries, const pb::Run& record,
                             Draft* draft) {
  std::set<std::string> changed;
  for (pb::Variant& variant : *draft->spec.mutable_variants()) {
    SetVariables(entries, &variant, &changed);
  }
  if (changed.empty() || !HasWorkThatStands(record)) return absl::OkStatus();
  if (draft->spec.has_stopping_rule()) {
    return Invalid(
        "--env: this run's stopping rule takes a variant's seeds to be alike, and a change midway "
        "would void its error rates; start a new run");
  }
  draft->warnings.push_back(
      absl::StrCat("--env changed ", absl::StrJoin(changed, ", "),
                   " for the later seeds only, which can change their results"));
  AddWarning(draft->warnings.back(), draft->spec.mutable_warnings());
  return absl::OkStatus();
}

// A seed's default CPUs are those of its share of the cards, and do not shrink with that share.
void NoteKeptCpus(const ResourceRequest& wanted, Draft* draft) {
  if (!wanted.gpu_millis || wanted.gpu_millis == 0 || wanted.cpu_millis) return;
  for (const pb::Variant& variant : draft->spec.variants()) {
    const pb::Resources& old = variant.resources();
    const bool shrinks = wanted.gpu_millis == kAutoGpus || *wanted.gpu_millis < old.gpu_millis();
    if (!shrinks || IsPacked(old) || variant.cpus_unsettled() || old.cpu_millis() <= kWholeCpu) {
      continue;
    }
    draft->notices.push_back(
        absl::StrCat("a seed still takes ", FormatMillis(old.cpu_millis()),
                     " CPUs; if more are to run at once, lower --num-cpus too"));
    return;
  }
}

absl::Status ChangeVariants(const Request& changes, const Hardware& hardware, pb::RunSpec* spec) {
  for (pb::Variant& variant : *spec->mutable_variants()) {
    const pb::Resources& old = variant.resources();
    VariantRequest planned = {.resources = {old.cpu_millis(), old.gpu_millis(), old.memory_bytes(),
                                            old.gpu_memory_bytes()}};
    if (IsPacked(old)) planned.resources.gpu_millis = kAutoGpus;
    if (variant.gpus_unsettled()) planned.resources.gpu_millis.reset();
    if (variant.cpus_unsettled()) planned.resources.cpu_millis.reset();
    RETURN_IF_ERROR(
        FillInResources(Combine(planned, changes.shared).resources, *spec, hardware, &variant));
    SetCheckpointOptions(changes, spec->hydra(), &variant);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyChanges(const pb::Run& record, const ResumeRequest& request,
                          const Hardware& hardware, Draft* draft) {
  if (draft->spec.has_stopping_rule()) RETURN_IF_ERROR(CheckStoppingRuleAllows(request));
  if (const pb::SourceRun* source = EachSource(draft->spec);
      source != nullptr && (!request.added_seeds.empty() || !request.changes.axes.empty())) {
    return Invalid("this run takes its seeds and variants from ", SourceTitle(*source),
                   "; add seeds there and resume both, or start a new run for new variants");
  }
  NoteKeptCpus(request.changes.shared.resources, draft);
  RETURN_IF_ERROR(ChangeVariants(request.changes, hardware, &draft->spec));
  RETURN_IF_ERROR(ChangeVariables(request.changes.shared.env, record, draft));
  RETURN_IF_ERROR(AddValues(request.changes, request.read_original, request.new_snapshot, draft));
  return AddSeeds(request.added_seeds, &draft->spec);
}

}  // namespace seedbed::plan
