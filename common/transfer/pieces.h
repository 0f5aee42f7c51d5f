// What the sender and the receiver of a file must compute alike.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/run/roster.h"
#include "seedbed/v1/home.pb.h"

namespace seedbed {

// How much a receiver holds of each file that has yet to take its place, by StagedName.
using StagedSizes = google::protobuf::Map<std::string, int64_t>;

// Names one version of one file.
std::string StagedName(const pb::Entry& file);

// The checksum of what had `checksum`, followed by `data`. That of nothing is 0.
uint32_t ExtendChecksum(uint32_t checksum, absl::string_view data);
// Of the first `bytes` of a file.
absl::StatusOr<uint32_t> ChecksumOfStart(const Fd& file, int64_t bytes, const std::string& name);

// Fills `data` from `offset` on.
absl::Status ReadPiece(const Fd& file, int64_t offset, const std::string& name, std::string* data);

// kOutOfRange, which asks for another try from a fresh look.
absl::Status ChangedOnItsWay(const std::string& name);

}  // namespace seedbed
