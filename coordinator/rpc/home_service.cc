// Serves a run directory to workers that have a workspace. It trusts none of them.
#include <fcntl.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/archive.h"
#include "common/rpc/channel.h"
#include "common/run/current_part.h"
#include "common/rundir/fence.h"
#include "common/rundir/part_files.h"
#include "common/transfer/receiver.h"
#include "common/transfer/sender.h"
#include "coordinator/rpc/code_listing.h"
#include "coordinator/rpc/services.h"
#include "seedbed/v1/home.grpc.pb.h"

namespace seedbed {
namespace {

using DeliveryStream = grpc::ServerReaderWriter<pb::Listing, pb::Delivery>;

constexpr size_t kMostPackagesBytes = 1 << 20;

absl::Status HungUp() { return absl::UnavailableError("the worker has hung up"); }

// A part that was current when it called.
struct AdmittedPart {
  TaskPlace Place() const { return {run.spec(), run.plan().roster[key.task()]}; }
  Territory Files() const { return Territory::OfPart(Place(), key.node_rank()); }
  std::string StagingDir() const { return IncomingDir(run.spec().dir(), key); }

  RunView run;
  pb::AttemptKey key;
  std::string worker;
};

// Lets one call at a time at a part's files. A newcomer ends the call that is in its way, whose
// link may have died unnoticed.
class Turnstile {
 public:
  // Returns what leaves again.
  [[nodiscard]] auto Enter(const std::string& name, grpc::ServerContext* call) {
    std::unique_lock lock(mutex_);
    while (!inside_.try_emplace(name, call).second) {
      inside_[name]->TryCancel();
      left_.wait(lock);
    }
    return absl::MakeCleanup([this, name] {
      const std::lock_guard leaving(mutex_);
      inside_.erase(name);
      left_.notify_all();
    });
  }

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  std::map<std::string, grpc::ServerContext*> inside_;
};

class HomeService : public pb::Home::Service {
 public:
  explicit HomeService(const Backend& backend) : backend_(backend) {}

  grpc::Status ListCode(grpc::ServerContext* context, const pb::Caller* caller,
                        pb::Listing* listing) override {
    context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
    return Serve(*context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const AdmittedPart part, Admit(*caller));
      ASSIGN_OR_RETURN(const auto code, CodeOf(part.run.spec()));
      *listing = code->listing;
      return absl::OkStatus();
    });
  }

  grpc::Status Fetch(grpc::ServerContext* context, const pb::FetchRequest* request,
                     grpc::ServerWriter<pb::Parcel>* writer) override {
    return Serve(*context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const AdmittedPart part, Admit(request->caller()));
      if (!request->code().empty()) return SendCode(part.run.spec(), *request, writer);
      const auto turn = turnstile_.Enter(part.StagingDir(), context);
      RETURN_IF_ERROR(Fence(part.run.spec().dir(), part.key).Check());
      const Territory files = part.Files();
      ASSIGN_OR_RETURN(const Inventory found, files.Survey());
      Shipment shipment;
      for (const auto& [path, entry] : found)
        shipment.emplace_back(&entry, JoinPath(files.root, path));
      return Send(shipment, *request, writer);
    });
  }

  grpc::Status Deliver(grpc::ServerContext* context, DeliveryStream* stream) override {
    return Serve(*context, [&] { return Receive(context, stream); });
  }

 private:
  // Entries, and where they are read from.
  using Shipment = std::vector<std::pair<const pb::Entry*, std::string>>;
  struct Code {
    std::mutex mutex;
    std::shared_ptr<const CodeListing> listing;
  };

  template <typename Work>
  grpc::Status Serve(const grpc::ServerContext& context, Work work) const {
    const absl::Status allowed = TrustInWorker(backend_, context).status();
    return ToGrpc(allowed.ok() ? work() : allowed);
  }

  absl::StatusOr<AdmittedPart> Admit(const pb::Caller& caller) const {
    const pb::AttemptKey& key = caller.key();
    std::optional<RunView> run = backend_.pool.ViewOfTask(key.run_id(), key.task());
    if (!run) return absl::UnavailableError("the coordinator does not know the run");
    const pb::TaskRow* task = run->LatestRow(key.task());
    RETURN_IF_ERROR(CheckIsCurrentPart(run->spec(), task, key, caller.instance()));
    std::string worker = task->parts(key.node_rank()).worker();
    return AdmittedPart{*std::move(run), key, std::move(worker)};
  }

  // Listed once for all the workers of a live run.
  absl::StatusOr<std::shared_ptr<const CodeListing>> CodeOf(const pb::RunSpec& spec) {
    std::unique_lock all(code_mutex_);
    std::erase_if(code_, [&](const auto& it) {
      const std::optional<RunView> run = backend_.pool.ViewWithoutTasks(it.first.first);
      return !run || HasEnded(run->row().state());
    });
    const std::shared_ptr<Code> code =
        code_.try_emplace({spec.id(), spec.generation()}, std::make_shared<Code>()).first->second;
    all.unlock();
    const std::lock_guard lock(code->mutex);
    if (code->listing == nullptr) {
      ASSIGN_OR_RETURN(CodeListing listing, CodeListing::Of(spec));
      code->listing = std::make_shared<const CodeListing>(std::move(listing));
    }
    return code->listing;
  }

  absl::Status SendCode(const pb::RunSpec& spec, const pb::FetchRequest& request,
                        grpc::ServerWriter<pb::Parcel>* writer) {
    ASSIGN_OR_RETURN(const auto code, CodeOf(spec));
    Shipment shipment;
    for (const int at : request.code()) {
      if (at < 0 || at >= code->listing.entries_size()) return ChangedOnItsWay("the code");
      shipment.emplace_back(&code->listing.entries(at), code->sources[at]);
    }
    absl::Status sent = Send(shipment, request, writer);
    if (absl::IsOutOfRange(sent)) {
      const std::lock_guard lock(code_mutex_);
      code_.erase({spec.id(), spec.generation()});
    }
    return sent;
  }

  static absl::Status Send(const Shipment& shipment, const pb::FetchRequest& request,
                           grpc::ServerWriter<pb::Parcel>* writer) {
    int64_t total_bytes = 0;
    for (const auto& [entry, source] : shipment) total_bytes += entry->bytes();
    Sender sender([&](pb::Parcel& parcel) {
      parcel.set_total_bytes(total_bytes);
      return writer->Write(parcel) ? absl::OkStatus() : HungUp();
    });
    for (const auto& [entry, source] : shipment) {
      RETURN_IF_ERROR(sender.Stage(*entry, source, request.staged()));
    }
    return sender.Flush();
  }

  absl::Status Receive(grpc::ServerContext* context, DeliveryStream* stream) {
    pb::Delivery delivery;
    if (!stream->Read(&delivery)) return HungUp();
    const pb::Caller caller = delivery.caller();
    ASSIGN_OR_RETURN(const AdmittedPart part, Admit(caller));
    const auto turn = turnstile_.Enter(part.StagingDir(), context);
    const std::string& run_dir = part.run.spec().dir();
    const Fence fence(run_dir, part.key);
    RETURN_IF_ERROR(fence.Check());
    Territory files = part.Files();
    files.files.push_back(RelativePath(SetupLogPath(run_dir, part.worker), run_dir));
    ASSIGN_OR_RETURN(Receiver receiver, Receiver::Open(files, part.StagingDir()));
    ASSIGN_OR_RETURN(pb::Listing held, ListHeld(files, delivery));
    *held.mutable_staged() = receiver.Staged();
    if (!stream->Write(held)) return HungUp();

    while (stream->Read(&delivery)) {
      RETURN_IF_ERROR(Admit(caller).status());
      RETURN_IF_ERROR(receiver.Take(delivery.parcel()));
      if (delivery.discard()) receiver.Discard();
      if (!delivery.commit()) continue;
      // No file takes its place before its content is on the disk. That may take long, so only
      // then is it asked whether the attempt is still the current one.
      RETURN_IF_ERROR(receiver.SyncStaged());
      RETURN_IF_ERROR(fence.Check());
      RETURN_IF_ERROR(Admit(caller).status());
      RETURN_IF_ERROR(receiver.Commit());
      if (delivery.has_end()) {
        RETURN_IF_ERROR(receiver.SyncAll());
        RETURN_IF_ERROR(RecordEnd(part, delivery));
      }
      if (!stream->Write(pb::Listing())) return HungUp();
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<pb::Listing> ListHeld(const Territory& files, const pb::Delivery& first) {
    ASSIGN_OR_RETURN(Inventory found, files.Survey());
    for (const std::string& path : first.growing()) {
      const auto held = found.find(path);
      if (held == found.end() || held->second.kind() != pb::Entry::KIND_FILE) continue;
      ASSIGN_OR_RETURN(const Fd file, OpenFile(JoinPath(files.root, path), O_RDONLY | O_NOFOLLOW));
      ASSIGN_OR_RETURN(const uint32_t checksum, ChecksumOfStart(file, held->second.bytes(), path));
      held->second.set_checksum(checksum);
    }
    pb::Listing listing;
    for (auto& [path, entry] : found) *listing.add_entries() = std::move(entry);
    return listing;
  }

  static absl::Status RecordEnd(const AdmittedPart& part, const pb::Delivery& last) {
    const std::string& run_dir = part.run.spec().dir();
    if (last.end().phase() != pb::AttemptReport::PHASE_ENDED) return Invalid("that is no end");
    if (last.packages().size() <= kMostPackagesBytes) {
      // A list that is garbled is no reason to refuse the seed's results.
      const absl::StatusOr<Json> packages = Json::Parse(last.packages());
      if (packages.ok()) RETURN_IF_ERROR(CodeArchive(run_dir).AddPackages(*packages).status());
    }
    pb::AttemptReport report = last.end();
    *report.mutable_key() = part.key;
    rmdir(part.StagingDir().c_str());
    return SaveExitRecord(run_dir, report, FileSystem::Real());
  }

  const Backend backend_;
  Turnstile turnstile_;
  std::mutex code_mutex_;
  // By run and generation.
  std::map<std::pair<std::string, int>, std::shared_ptr<Code>> code_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHomeService(const Backend& backend) {
  return std::make_unique<HomeService>(backend);
}

}  // namespace seedbed
