#pragma once

namespace seedbed {

// How long a coordinator, a worker or a keeper is meant to last. A run under --slurm has an
// embedded coordinator and standing workers.
enum class Lifetime : bool {
  // It exists for one run, stores no state of its own, and is never restarted. An embedded
  // worker's tasks are stopped if it dies.
  kEmbedded,
  // It records its state, so that a successor can take over, and tasks outlive it.
  kStanding,
};

}  // namespace seedbed
