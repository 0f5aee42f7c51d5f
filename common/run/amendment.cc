#include "common/run/amendment.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "common/base/status.h"
#include "common/run/validate.h"

namespace seedbed {
namespace {

bool HasSameTasks(const pb::Variant& a, const pb::Variant& b) {
  return a.name() == b.name() && a.folder() == b.folder() && a.group() == b.group() &&
         a.has_monitor() == b.has_monitor() && a.first_batch() == b.first_batch();
}

bool IsSameBatch(const pb::Batch& a, const pb::Batch& b) {
  return std::ranges::equal(a.seeds(), b.seeds()) && std::ranges::equal(a.variants(), b.variants());
}

bool KeepsTasks(const pb::RunSpec& before, const pb::RunSpec& after) {
  const auto starts = [](const auto& head, const auto& all, auto same) {
    return head.size() <= all.size() && std::equal(head.begin(), head.end(), all.begin(), same);
  };
  const auto comes_later = [&](const pb::Variant& variant) {
    return variant.first_batch() >= before.batches_size();
  };
  return starts(before.batches(), after.batches(), IsSameBatch) &&
         starts(before.variants(), after.variants(), HasSameTasks) &&
         std::all_of(after.variants().begin() + before.variants_size(), after.variants().end(),
                     comes_later);
}

}  // namespace

std::vector<int64_t> SeedsOf(const pb::RunSpec& spec) {
  std::vector<int64_t> seeds;
  std::unordered_set<int64_t> seen;
  for (const pb::Batch& batch : spec.batches()) {
    for (const int64_t seed : batch.seeds()) {
      if (seen.insert(seed).second) seeds.push_back(seed);
    }
  }
  return seeds;
}

void AddVariants(std::vector<pb::Variant> variants, const std::vector<int64_t>& seeds,
                 pb::RunSpec* spec) {
  if (variants.empty()) return;
  pb::Batch& batch = *spec->add_batches();
  batch.mutable_seeds()->Add(seeds.begin(), seeds.end());
  for (pb::Variant& variant : variants) {
    variant.set_first_batch(spec->batches_size() - 1);
    batch.add_variants(spec->variants_size());
    *spec->add_variants() = std::move(variant);
  }
}

bool HasAmendment(const google::protobuf::RepeatedPtrField<pb::Amendment>& made,
                  const std::string& id) {
  return !id.empty() && std::ranges::count(made, id, &pb::Amendment::id) > 0;
}

absl::Status CheckAmendment(const pb::RunSpec& before, const pb::RunSpec& after) {
  RETURN_IF_ERROR(ValidateSpec(after));
  if (after.id() != before.id() || after.generation() != before.generation() ||
      after.dir() != before.dir() || after.working_dir() != before.working_dir() ||
      after.has_slurm() != before.has_slurm() || after.has_ssh() != before.has_ssh() ||
      after.placement().nodes() != before.placement().nodes() ||
      after.placement().single_node() != before.placement().single_node()) {
    return Invalid("a live run cannot change what it is or where it runs");
  }
  if (!std::ranges::equal(before.sources(), after.sources(), {}, &pb::SourceRun::id,
                          &pb::SourceRun::id)) {
    return Invalid("a live run cannot change which runs it follows");
  }
  if (!KeepsTasks(before, after)) return Invalid("a live run's tasks can only be added to");
  if (after.has_stopping_rule() != before.has_stopping_rule() ||
      after.stopping_rule().SerializeAsString() != before.stopping_rule().SerializeAsString() ||
      (before.has_stopping_rule() && after.batches_size() > before.batches_size())) {
    return Invalid("a stopping rule keeps its error rates only while it alone chooses the seeds");
  }
  return absl::OkStatus();
}

}  // namespace seedbed
