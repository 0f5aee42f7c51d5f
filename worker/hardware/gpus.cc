#include "worker/hardware/gpus.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"

namespace seedbed {
namespace {

using DeviceNames = std::vector<std::string>;

bool IsMigName(absl::string_view name) { return absl::StartsWith(name, "MIG-"); }

// Nothing where every device is visible. As in CUDA, the list ends at the first entry that cannot
// name a device, such as -1 or Slurm's NoDevFiles.
std::optional<DeviceNames> VisibleNames() {
  const std::optional<std::string> list = GetEnv("CUDA_VISIBLE_DEVICES");
  // Slurm leaves it unset in a job that asked for no GPU.
  if (!list) return GetEnv("SLURM_JOB_ID") ? std::optional(DeviceNames()) : std::nullopt;
  DeviceNames names;
  for (const absl::string_view entry : absl::StrSplit(*list, ',')) {
    std::string name = Printable(absl::StripAsciiWhitespace(entry));
    if (uint32_t index = 0; absl::SimpleAtoi(name, &index)) {
      name = absl::StrCat(index);
    } else if (!absl::StartsWith(name, "GPU-") && !IsMigName(name)) {
      break;
    }
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

void CopyReadings(const Card& card, pb::Gpu* gpu) {
  if (card.memory_bytes && card.free_memory_bytes) {
    gpu->set_memory_bytes(*card.memory_bytes);
    gpu->set_free_memory_bytes(*card.free_memory_bytes);
  }
  gpu->set_utilization_percent(static_cast<int>(card.utilization_percent.value_or(0)));
}

// All that nvidia-smi knows of.
class Inventory {
 public:
  absl::Status Load(const DeviceNames& wanted) {
    ASSIGN_OR_RETURN(cards_, QueryCards());
    // A card in MIG mode gives no utilisation.
    const auto may_be_split = [](const Card& card) { return !card.utilization_percent; };
    if (std::any_of(cards_.begin(), cards_.end(), may_be_split) ||
        std::any_of(wanted.begin(), wanted.end(), IsMigName)) {
      migs_ = QueryMigDevices().value_or(std::vector<MigDevice>());
    }
    return absl::OkStatus();
  }

  // A card's index, or its MIG devices if it has some.
  DeviceNames AllNames() const {
    DeviceNames names;
    for (const Card& card : cards_) {
      const size_t before = names.size();
      for (const MigDevice& mig : migs_) {
        if (mig.card_uuid == card.uuid) names.push_back(mig.uuid);
      }
      if (names.size() == before) names.push_back(card.index);
    }
    return names;
  }

  // Fills in the device that `gpu` names. False unless exactly one has that index or UUID prefix.
  bool Describe(pb::Gpu* gpu) const {
    const std::string& name = gpu->name();
    int matches = 0;
    for (const Card& card : cards_) {
      if (card.index != name && !absl::StartsWith(card.uuid, name)) continue;
      ++matches;
      gpu->set_uuid(card.uuid);
      gpu->set_model(card.model);
      CopyReadings(card, gpu);
    }
    for (const MigDevice& mig : migs_) {
      if (mig.uuid != name) continue;
      gpu->set_uuid(mig.uuid);
      gpu->set_model("MIG " + mig.profile);
    }
    // MIG devices also go by a name, MIG-GPU-UUID/I/J, that newer drivers do not list.
    return matches == 1 || IsMigName(name);
  }

 private:
  std::vector<Card> cards_;
  std::vector<MigDevice> migs_;
};

void DeclareGpus(int count, DeviceNames names, pb::Machine* machine) {
  if (names.empty()) {
    for (int index = 0; index < count; ++index) names.push_back(absl::StrCat(index));
  }
  if (std::ssize(names) < count) {
    machine->set_warning(absl::StrCat(Count(count, "GPU"), " were declared, but ",
                                      "CUDA_VISIBLE_DEVICES allows only ", names.size()));
  }
  names.resize(std::min<size_t>(names.size(), count));
  Inventory inventory;
  const absl::Status loaded = inventory.Load(names);
  if (!loaded.ok() && !absl::IsNotFound(loaded)) machine->set_warning(ValidUtf8(loaded.message()));
  for (const std::string& name : names) {
    machine->add_gpus()->set_name(name);
    inventory.Describe(&*machine->mutable_gpus()->rbegin());
  }
}

void TrustNames(const absl::Status& trouble, const DeviceNames& names, pb::Machine* machine) {
  for (const std::string& name : names) machine->add_gpus()->set_name(name);
  const std::string cause =
      absl::IsNotFound(trouble) ? "nvidia-smi is not on PATH" : ValidUtf8(trouble.message());
  machine->set_warning(absl::StrCat(cause, names.empty()
                                               ? ", so no GPU is used"
                                               : ", so CUDA_VISIBLE_DEVICES is taken on trust"));
}

}  // namespace

void DetectGpus(std::optional<int> declared, pb::Machine* machine) {
  const std::optional<DeviceNames> visible = VisibleNames();
  const DeviceNames listed = visible.value_or(DeviceNames());
  if (declared) {
    if (*declared > 0) DeclareGpus(*declared, listed, machine);
    return;
  }
  if (visible && listed.empty()) return;
  Inventory inventory;
  if (const absl::Status loaded = inventory.Load(listed); !loaded.ok()) {
    TrustNames(loaded, listed, machine);
    return;
  }
  for (const std::string& name : visible ? listed : inventory.AllNames()) {
    pb::Gpu gpu;
    gpu.set_name(name);
    if (!inventory.Describe(&gpu)) {
      machine->set_warning(absl::StrCat("CUDA_VISIBLE_DEVICES names ", name,
                                        ", which is not one GPU that nvidia-smi lists; ",
                                        "it and the names after it are left out"));
      return;
    }
    const auto same_card = [&](const pb::Gpu& other) {
      return !gpu.uuid().empty() && other.uuid() == gpu.uuid();
    };
    if (std::none_of(machine->gpus().begin(), machine->gpus().end(), same_card)) {
      *machine->add_gpus() = std::move(gpu);
    }
  }
}

absl::StatusOr<std::vector<Card>> RefreshGpus(GpuList* gpus) {
  const auto unknown = [](const pb::Gpu& gpu) { return gpu.uuid().empty(); };
  if (std::all_of(gpus->begin(), gpus->end(), unknown)) return std::vector<Card>();
  ASSIGN_OR_RETURN(std::vector<Card> cards, QueryCards());
  for (pb::Gpu& gpu : *gpus) {
    for (const Card& card : cards) {
      if (!unknown(gpu) && card.uuid == gpu.uuid()) CopyReadings(card, &gpu);
    }
  }
  return cards;
}

}  // namespace seedbed
