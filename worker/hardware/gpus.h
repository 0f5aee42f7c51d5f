// Which GPUs are ours to hand out, and how full they are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/environment.h"
#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"
#include "worker/hardware/gpu_driver.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {

using GpuList = google::protobuf::RepeatedPtrField<pb::Gpu>;

// Follows a machine's devices as they appear, fail and are renumbered. They are those that the
// driver lists, narrowed by CUDA_VISIBLE_DEVICES as CUDA does; or as many as were declared. A name
// stays with the card that it first stood for, since seeds hold cards by name. Not thread-safe.
class GpuSurvey {
 public:
  // Goes on from the `declared_gpus` and the `gpus` of `machine`. `driver` must outlive this.
  explicit GpuSurvey(const pb::Machine& machine, const GpuDriver& driver = GpuDriver::Real(),
                     const Environment& environment = CurrentEnvironment());

  // Whether this process could ever have a GPU.
  bool MayHaveGpus() const;

  // Asks the driver, and sets the machine's `gpus` and `warning`, also when the result is an error.
  absl::StatusOr<CardListing> Update(pb::Machine* machine);

 private:
  struct Device;
  using Warnings = std::vector<std::string>;

  static std::vector<Device> DevicesOf(const std::vector<Card>& cards);
  // The names to look for among `devices`.
  std::vector<std::string> NamesAmong(const std::vector<Device>& devices) const;
  void Offer(const std::vector<Card>& cards, GpuList* gpus, Warnings* warnings);
  void OfferUnseen(const absl::Status& trouble, GpuList* gpus, Warnings* warnings) const;

  const GpuDriver& driver_;
  const std::optional<int> declared_;
  // Absent outside a Slurm job.
  std::optional<SlurmJob::Gpus> of_job_;
  // Absent for every device.
  std::optional<std::vector<std::string>> named_;
  // A number in CUDA_VISIBLE_DEVICES may have been meant in CUDA's own order.
  bool order_in_doubt_ = false;
  // MPS lets several processes use a card that admits one.
  bool has_mps_ = false;
  // Each device that has been given a name, as it was then.
  std::vector<pb::Gpu> known_;
};

// Brings free memory and utilisation up to date. Asks nothing if the driver never knew these.
absl::Status RefreshGpus(GpuList* gpus, const GpuDriver& driver = GpuDriver::Real());

// What CUDA_VISIBLE_DEVICES must call it at present, under CUDA_DEVICE_ORDER=PCI_BUS_ID.
std::string CudaName(const pb::Gpu& gpu);

}  // namespace seedbed
