#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/roster.h"
#include "seedbed/v1/home.pb.h"

namespace seedbed {

// What a workspace gets of a run's code: its snapshot, and the content of what --send names.
struct CodeListing {
  // Reads every file, for its digest. May hang.
  static absl::StatusOr<CodeListing> Of(const pb::RunSpec& spec);

  pb::Listing listing;
  // Where each entry is read from.
  std::vector<std::string> sources;
};

}  // namespace seedbed
