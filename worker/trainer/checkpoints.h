// Finding what a trainer can resume from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace seedbed {

struct Checkpoint {
  std::string path;
  // Tells two saves under one name apart.
  int64_t modified_at_ns = 0;

  bool operator==(const Checkpoint&) const = default;
};

// The newest whole checkpoint under a seed's directory. `pattern` is a glob relative to it; the
// match that is last in numeric order wins. With no pattern, the known layouts are looked for:
// `checkpoint-N`, `checkpoints/last`, `latest.ckpt`, `last.ckpt` and `last-vN.ckpt`.
std::optional<Checkpoint> FindCheckpoint(const std::string& dir, const std::string& pattern);

}  // namespace seedbed
