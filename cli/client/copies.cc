#include "cli/client/copies.h"

#include <optional>

#include "cli/client/run_index.h"

namespace seedbed {

std::string FindOriginal(const RunFiles& files, const pb::RunSpec& spec) {
  if (files.IsCopyOf(spec.dir(), spec.id())) return spec.dir();
  const std::optional<IndexedRun> indexed = FindInIndex(spec.id());
  return indexed && files.IsCopyOf(indexed->dir, spec.id()) ? indexed->dir : "";
}

}  // namespace seedbed
