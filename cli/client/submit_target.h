#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/run_handle.h"
#include "cli/flags/flags.h"
#include "common/os/fd.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

// ConnectionFlags, SlurmFlags, --local-cpus and --local-gpus.
FlagTable PoolFlags();

// Where a new run goes: to a cluster, or to a host that is started for it on this machine.
class SubmitTarget {
 public:
  // With `want_gpus` false, an embedded pool does not look for any. Starts no thread if the pool
  // has no cluster, and the caller must start none that outlives Submit's fork. A `resumed` run
  // goes back to Slurm unless the flags say otherwise.
  static absl::StatusOr<SubmitTarget> Choose(const Args& args, bool want_gpus,
                                             const pb::RunSpec& resumed = pb::RunSpec());

  // It is this one machine, and no other will ever join.
  bool embedded() const { return cluster_ == nullptr && !slurm_; }
  // What the run is to ask of Slurm.
  const std::optional<pb::SlurmRequest>& slurm() const { return slurm_; }
  // This machine, or the cluster's workers that have not left, of which there may be none.
  const std::vector<pb::Machine>& machines() const { return machines_; }

  // Takes over an ended or abandoned run in order to resume it, and returns it with a final
  // record. Refuses a live one.
  absl::StatusOr<SavedRun> LoadForResume(const std::string& run_dir);

  // Starts the run with this process's environment. `spec.dir` must exist; its marker, spec.pb and
  // run.json are written from here on. `previous` is the record that LoadForResume gave, if
  // resuming. After an error other than kUnavailable, nothing has started.
  absl::StatusOr<std::unique_ptr<RunHandle>> Submit(pb::RunSpec spec,
                                                    const pb::Run* previous = nullptr);

 private:
  absl::Status Claim(const std::string& run_dir);

  std::shared_ptr<Client> cluster_;
  std::vector<pb::Machine> machines_;
  std::optional<pb::SlurmRequest> slurm_;
  // This machine's name for Slurm's nodes.
  std::string advertised_;
  // The run directory's lock.
  Fd claim_;
};

}  // namespace seedbed
