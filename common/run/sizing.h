// What a seed gets where no flag says, and which flag to change where it fits nowhere.
#pragma once

#include <span>
#include <string>

#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"

namespace seedbed {

inline bool IsUnsettled(const pb::Variant& variant) {
  return variant.gpus_unsettled() || variant.cpus_unsettled();
}

// Gives the variant's unsettled amounts the defaults that suit `machines`, and leaves them marked.
// With no machine it guesses that there will be GPUs.
void GuessDefaults(std::span<const pb::Machine* const> machines, pb::Variant* variant);
// As GuessDefaults, for good.
void SettleDefaults(std::span<const pb::Machine* const> machines, pb::Variant* variant);

// Why an idle machine of that capacity cannot hold a seed.
enum class Lack : uint8_t { kGpus, kCpus, kMemory, kGpuMemory, kWholeCards };
Lack WhatLacks(const pb::Resources& need, const pb::Resources& capacity);
// "lower --num-gpus".
std::string RemedyFor(Lack lack);

}  // namespace seedbed
