#include "worker/hardware/gpus.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

using DeviceNames = std::vector<std::string>;

bool IsMigName(absl::string_view name) { return absl::StartsWith(name, "MIG-"); }
bool IsCardNumber(absl::string_view name) { return !name.empty() && absl::ascii_isdigit(name[0]); }

// As in CUDA, the list ends at the first entry that cannot name a device, such as -1 or Slurm's
// NoDevFiles.
DeviceNames ParseVisibleDevices(absl::string_view list) {
  DeviceNames names;
  for (const absl::string_view entry : absl::StrSplit(list, ',')) {
    std::string name = Printable(absl::StripAsciiWhitespace(entry));
    if (uint32_t index = 0; absl::SimpleAtoi(name, &index)) {
      name = absl::StrCat(index);
    } else if (!absl::StartsWith(name, "GPU-") && !IsMigName(name)) {
      break;
    }
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

void CopyReadings(const Card& card, pb::Gpu* gpu) {
  if (card.memory_bytes && card.free_memory_bytes) {
    gpu->set_memory_bytes(*card.memory_bytes);
    gpu->set_free_memory_bytes(*card.free_memory_bytes);
    gpu->set_reserved_memory_bytes(card.reserved_memory_bytes);
  }
  gpu->set_utilization_percent(static_cast<int>(card.utilization_percent.value_or(0)));
}

bool WasSeen(const pb::Gpu& gpu) { return !gpu.uuid().empty() || !gpu.index().empty(); }

bool IsSameDevice(const pb::Gpu& a, const pb::Gpu& b) {
  return a.uuid() == b.uuid() && (!a.uuid().empty() || a.index() == b.index());
}

pb::Gpu TakenOnTrust(const std::string& name) {
  pb::Gpu gpu;
  gpu.set_name(name);
  gpu.set_mig(IsMigName(name));
  return gpu;
}

}  // namespace

// A card or a MIG device, under the name that it has unless the user gave another.
struct GpuSurvey::Device {
  // Its index, or its UUID or the start of that.
  bool AnswersTo(const std::string& name) const {
    return gpu.index() == name || absl::StartsWith(gpu.uuid(), name);
  }

  pb::Gpu gpu;
  // As in Card.
  std::string fault;
  // Nobody expects it among all of a machine's devices.
  bool only_if_named = false;
};

GpuSurvey::GpuSurvey(const pb::Machine& machine, const GpuDriver& driver,
                     const Environment& environment)
    : driver_(driver),
      declared_(machine.has_declared_gpus() ? std::optional(machine.declared_gpus())
                                            : std::nullopt) {
  const std::optional<SlurmJob> job = SlurmJob::Of(environment);
  if (job) of_job_ = job->WhichGpus();
  if (const std::optional<std::string> list = GetEnv(environment, "CUDA_VISIBLE_DEVICES")) {
    named_ = ParseVisibleDevices(*list);
    order_in_doubt_ = !(job && job->ChoseItsCards()) &&
                      GetEnv(environment, "CUDA_DEVICE_ORDER") != "PCI_BUS_ID" &&
                      std::ranges::any_of(*named_, IsCardNumber);
  }
  if (declared_) {
    if (!named_ || named_->empty()) {
      named_.emplace();
      for (int index = 0; index < *declared_; ++index) named_->push_back(absl::StrCat(index));
    }
    named_->resize(std::min<size_t>(named_->size(), *declared_));
  }
  const std::string pipes =
      GetEnv(environment, "CUDA_MPS_PIPE_DIRECTORY").value_or("/tmp/nvidia-mps");
  has_mps_ = MayHaveGpus() && Exists(JoinPath(pipes, "control"));
  std::ranges::copy_if(machine.gpus(), std::back_inserter(known_), WasSeen);
}

bool GpuSurvey::MayHaveGpus() const {
  return named_ ? !named_->empty() : of_job_ != SlurmJob::Gpus::kNone;
}

std::vector<GpuSurvey::Device> GpuSurvey::DevicesOf(const std::vector<Card>& cards) {
  std::vector<Device> devices;
  for (const Card& card : cards) {
    Device whole = {.fault = card.for_display ? "is only for a display" : card.fault,
                    .only_if_named = card.for_display || !card.mig_devices.empty()};
    whole.gpu.set_name(card.index);
    whole.gpu.set_index(card.index);
    whole.gpu.set_uuid(card.uuid);
    whole.gpu.set_model(card.model);
    whole.gpu.set_exclusive(card.exclusive);
    CopyReadings(card, &whole.gpu);
    devices.push_back(std::move(whole));
    for (const MigDevice& mig : card.mig_devices) {
      Device part = {.gpu = TakenOnTrust(mig.uuid), .fault = card.fault};
      part.gpu.set_uuid(mig.uuid);
      part.gpu.set_model("MIG " + mig.profile);
      devices.push_back(std::move(part));
    }
  }
  return devices;
}

DeviceNames GpuSurvey::NamesAmong(const std::vector<Device>& devices) const {
  if (named_) return *named_;
  DeviceNames names;
  names.reserve(devices.size());
  for (const pb::Gpu& gpu : known_) names.push_back(gpu.name());
  for (const Device& device : devices) {
    if (std::ranges::any_of(known_, [&](auto& it) { return IsSameDevice(it, device.gpu); }))
      continue;
    const bool taken = std::ranges::count(names, device.gpu.name()) > 0;
    names.push_back(taken ? device.gpu.uuid() : device.gpu.name());
  }
  return names;
}

void GpuSurvey::Offer(const std::vector<Card>& cards, GpuList* gpus, Warnings* warnings) {
  const std::vector<Device> devices = DevicesOf(cards);
  gpus->Clear();
  for (const std::string& name : NamesAmong(devices)) {
    const auto known = std::ranges::find(known_, name, &pb::Gpu::name);
    const bool is_new = known == known_.end();
    const auto is_meant = [&](const Device& device) {
      return is_new ? device.AnswersTo(name) : IsSameDevice(*known, device.gpu);
    };
    if (std::ranges::count_if(devices, is_meant) != 1) {
      if (!is_new) {
        warnings->push_back(absl::StrCat("GPU ", name, " has gone from the driver's list, so no ",
                                         "more seeds start on it"));
      } else if (IsMigName(name)) {
        // MIG devices also go by a name, MIG-GPU-UUID/I/J, that newer drivers do not list.
        *gpus->Add() = TakenOnTrust(name);
      } else if (declared_) {
        warnings->push_back(absl::StrCat("GPU ", name, " was declared, but the driver does not ",
                                         "list it, so its seeds may train on the CPU"));
        *gpus->Add() = TakenOnTrust(name);
      } else if (named_) {
        warnings->push_back(absl::StrCat("CUDA_VISIBLE_DEVICES names ", name,
                                         ", which is not one GPU that the driver lists; ",
                                         "it and the names after it are left out"));
        return;
      }
      continue;
    }
    const Device& device = *std::ranges::find_if(devices, is_meant);
    if (device.only_if_named && !named_) continue;
    if (!device.fault.empty()) {
      warnings->push_back(absl::StrCat("GPU ", name, " (", device.gpu.model(), ") ", device.fault,
                                       declared_ ? "" : ", so it is not used"));
      if (!declared_) continue;
    }
    pb::Gpu gpu = device.gpu;
    gpu.set_name(name);
    if (has_mps_) gpu.set_exclusive(false);
    if (is_new) {
      if (std::ranges::any_of(known_, [&](auto& it) { return IsSameDevice(it, gpu); })) continue;
      known_.push_back(gpu);
    }
    if (CudaName(gpu) != name) {
      warnings->push_back(
          absl::StrCat("the driver has renumbered GPU ", name, " as ", gpu.index()));
    }
    *gpus->Add() = std::move(gpu);
  }
}

// A driver that does not answer proves nothing, so the cards that it has shown stay.
void GpuSurvey::OfferUnseen(const absl::Status& trouble, GpuList* gpus, Warnings* warnings) const {
  std::string warning = ValidUtf8(trouble.message());
  if (known_.empty()) {
    gpus->Clear();
    for (const std::string& name : named_.value_or(DeviceNames()))
      *gpus->Add() = TakenOnTrust(name);
    if (declared_ && absl::IsNotFound(trouble)) return;
    if (!named_) warning += ", so no GPU is used";
    if (named_ && !declared_) warning += ", so CUDA_VISIBLE_DEVICES is taken on trust";
  }
  warnings->push_back(std::move(warning));
}

absl::StatusOr<CardListing> GpuSurvey::Update(pb::Machine* machine) {
  if (named_ && named_->empty()) return CardListing();
  absl::StatusOr<CardListing> listing = driver_.ListCards();
  if (!MayHaveGpus()) {
    if (!listing.ok() || listing->cards.empty()) return CardListing();
    machine->set_warning(absl::StrCat(
        "the Slurm job was given no GPU, so seeds use none of the ", listing->cards.size(),
        " that it can see; ask Slurm for them with --gres, or if they come with the node, declare ",
        "them with --local-gpus (with --slurm, --node-gpus; on a worker, --gpus)"));
    return listing;
  }

  Warnings warnings;
  if (declared_ && std::ssize(*named_) < *declared_) {
    warnings.push_back(absl::StrCat(Count(*declared_, "GPU"), " were declared, but ",
                                    "CUDA_VISIBLE_DEVICES allows only ", named_->size()));
  }
  if (listing.ok()) {
    const std::vector<Card>& cards = listing->cards;
    if (!listing->complaint.empty()) warnings.push_back(listing->complaint);
    Offer(cards, machine->mutable_gpus(), &warnings);
    const auto differs = [&](const Card& card) { return card.model != cards[0].model; };
    if (order_in_doubt_ && named_->size() < cards.size() && std::ranges::any_of(cards, differs)) {
      warnings.emplace_back(
          "the cards are of several models, so the numbers in CUDA_VISIBLE_DEVICES, which seedbed "
          "reads in the order of the bus, may name other cards than they do to CUDA; export "
          "CUDA_DEVICE_ORDER=PCI_BUS_ID if they are meant so, or give UUIDs");
    }
  } else {
    OfferUnseen(listing.status(), machine->mutable_gpus(), &warnings);
  }
  machine->set_warning(absl::StrJoin(warnings, "; "));
  // A job that asked for no GPU is shown none, and a machine that has none has nothing to ask.
  const bool none_expected =
      listing.ok() ? of_job_ && listing->cards.empty() && !listing->lost_a_card
                   : absl::IsNotFound(listing.status()) && !Exists("/proc/driver/nvidia/version");
  machine->clear_warning_is_routine();
  if (none_expected && !named_ && known_.empty()) machine->set_warning_is_routine(true);
  return listing;
}

absl::Status RefreshGpus(GpuList* gpus, const GpuDriver& driver) {
  if (std::none_of(gpus->begin(), gpus->end(), WasSeen)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const CardListing listing, driver.ListCards());
  for (pb::Gpu& gpu : *gpus) {
    for (const Card& card : listing.cards) {
      if (!card.uuid.empty() && card.uuid == gpu.uuid()) CopyReadings(card, &gpu);
    }
  }
  return absl::OkStatus();
}

std::string CudaName(const pb::Gpu& gpu) {
  return IsCardNumber(gpu.name()) && !gpu.index().empty() ? gpu.index() : gpu.name();
}

}  // namespace seedbed
