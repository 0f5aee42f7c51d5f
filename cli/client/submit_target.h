#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/embedded_server.h"
#include "cli/client/load_for_resume.h"
#include "cli/client/options.h"
#include "cli/client/run_handle.h"
#include "common/os/fd.h"
#include "common/run/lifetime.h"

namespace seedbed {

// Where a new run goes: to a cluster, or to a host that is started for it on this machine.
class SubmitTarget {
 public:
  using OnNotice = std::function<void(const std::string&)>;

  // With `want_gpus` false, an embedded pool does not look for any. Starts no thread if the pool
  // has no cluster, and the caller must start none that outlives Submit's fork. A `resumed` run
  // goes back to Slurm or to its hosts unless the options say otherwise, and needs Connect.
  static absl::StatusOr<SubmitTarget> Choose(const PoolOptions& options, bool want_gpus,
                                             const pb::RunSpec& resumed = pb::RunSpec());

  // A cluster's coordinator is standing; any other is started for the run.
  Lifetime coordinator() const { return cluster_ ? Lifetime::kStanding : Lifetime::kEmbedded; }
  // With kEmbedded the pool is this one machine, and no other will ever join.
  Lifetime workers() const { return slurm_ || ssh_ ? Lifetime::kStanding : coordinator(); }
  // What the run is to ask of Slurm.
  const std::optional<pb::SlurmRequest>& slurm() const { return slurm_; }
  // The hosts that it is to run on.
  const std::optional<pb::SshRequest>& ssh() const { return ssh_; }
  // Reaches those, if there are any. kUnavailable if none answers.
  absl::Status Connect();
  // This machine, the hosts that answered, or the cluster's workers that have not left, of which
  // there may be none.
  const std::vector<pb::Machine>& machines() const { return machines_; }

  // An error if a live run was submitted in `dir`, by whatever name. Its trainers go on writing to
  // that path, even if the directory has been deleted or moved.
  absl::Status CheckNoRunWritesTo(const std::string& dir) const;

  // Takes over an ended or abandoned run in order to resume it, and returns it with a final
  // record. kAlreadyExists for a live one.
  absl::StatusOr<DeadRun> LoadForResume(const std::string& run_dir);
  // For such a run with nothing left to start: does what its coordinator left undone.
  absl::Status Finalize(const DeadRun& run);

  // Starts a successor of the coordinator of a run that IsLeftOnHosts, which after an error it may
  // no longer be. The pool must have ssh().
  absl::StatusOr<std::unique_ptr<RunHandle>> TakeBack(pb::RunSpec spec);

  // Starts the run with this process's environment. `spec.dir` must exist; its marker, spec.pb and
  // run.json are written from here on. `previous` is the record that LoadForResume gave, if
  // resuming. After an error other than kUnavailable, nothing has started. `on_notice` gets a line
  // for the user about trouble that is no error.
  absl::StatusOr<std::unique_ptr<RunHandle>> Submit(pb::RunSpec spec, const pb::Run* previous,
                                                    const OnNotice& on_notice);

 private:
  absl::Status Claim(const std::string& run_dir);
  EmbeddedWorkers TakeWorkers(bool takes_back);

  std::shared_ptr<Client> cluster_;
  std::vector<pb::Machine> machines_;
  // The directories of the cluster's live runs, by id.
  std::map<std::string, std::string> live_dirs_;
  std::optional<pb::SlurmRequest> slurm_;
  // This machine's name for Slurm's nodes.
  std::string advertised_;
  std::optional<pb::SshRequest> ssh_;
  pb::Machine beside_hosts_;
  std::vector<ssh::Session> sessions_;
  // The run directory's lock.
  Fd claim_;
};

}  // namespace seedbed
