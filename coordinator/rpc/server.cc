#include "coordinator/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server_posix.h>

#include <chrono>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/os/unix_socket.h"
#include "common/rpc/channel.h"
#include "coordinator/rpc/services.h"
#include "coordinator/rpc/workers_service.h"
#include "seedbed/v1/health.pb.h"

namespace seedbed {
namespace {

absl::string_view AuthorizationIn(
    const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
  const auto header = metadata.find("authorization");
  if (header == metadata.end()) return "";
  return {header->second.data(), header->second.size()};
}

void KeepAlive(int timeout_ms, grpc::ServerBuilder* builder) {
  builder->AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder->AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout_ms);
  builder->AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder->AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                              kKeepaliveMs / 2);
}

// Turns a call with no valid token away before its body is read, whichever service it is for.
class TokenGate : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenGate(const Credentials& credentials) : credentials_(credentials) {}

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    if (credentials_.IsGuest(AuthorizationIn(metadata))) return grpc::Status::OK;
    return ToGrpc(RequireRole(Role::kReader, credentials_, metadata));
  }

 private:
  const Credentials& credentials_;
};

std::shared_ptr<grpc::ServerCredentials> Tls(const Credentials& credentials) {
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({credentials.private_key, credentials.certificate});
  std::shared_ptr<grpc::ServerCredentials> tls = grpc::SslServerCredentials(options);
  tls->SetAuthMetadataProcessor(std::make_shared<TokenGate>(credentials));
  return tls;
}

}  // namespace

absl::Status RequireRole(Role needed, const Credentials& credentials,
                         const std::multimap<grpc::string_ref, grpc::string_ref>& metadata) {
  const Role role = credentials.RoleOf(AuthorizationIn(metadata));
  if (role == Role::kNone && credentials.IsGuest(AuthorizationIn(metadata))) {
    return absl::PermissionDeniedError("a guest's token is only for 'seedbed worker'");
  }
  if (role == Role::kNone) return absl::UnauthenticatedError("the token is missing or wrong");
  if (role < needed) return absl::PermissionDeniedError("the read token can only read");
  return absl::OkStatus();
}

absl::StatusOr<Trust> TrustInWorker(const Backend& backend, const grpc::ServerContext& call) {
  if (backend.tunnelled) return Trust::kGuest;
  // The owner comes first, since a guest's token takes OpenSSL, which would slow a cold start.
  absl::Status is_owner = RequireRole(Role::kOwner, backend.credentials, call.client_metadata());
  if (is_owner.ok()) return Trust::kFull;
  if (backend.credentials.IsGuest(AuthorizationIn(call.client_metadata()))) return Trust::kGuest;
  return is_owner;
}

RpcServer::RpcServer() = default;

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const std::string& address,
                                                            const Backend& backend) {
  QuietGrpc();
  const bool networked = !absl::StartsWith(address, "unix:");
  if (networked) {
    grpc::EnableDefaultHealthCheckService(true);
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  }
  std::unique_ptr<RpcServer> rpc(new RpcServer());
  rpc->services_.push_back(MakeRunsService(backend));

  grpc::ServerBuilder builder;
  builder.AddListeningPort(address,
                           networked ? Tls(backend.credentials) : grpc::InsecureServerCredentials(),
                           &rpc->port_);
  // Else a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // As in Dial.
  if (networked) KeepAlive(kKeepaliveMs, &builder);
  if (!rpc->BuildAndStart(backend, &builder)) {
    return absl::AlreadyExistsError(absl::StrCat(
        "cannot listen on ", address, "; is the port in use, or the address not this machine's?"));
  }
  return rpc;
}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::StartForTunnels(Backend backend) {
  backend.tunnelled = true;
  std::unique_ptr<RpcServer> rpc(new RpcServer());
  grpc::ServerBuilder builder;
  KeepAlive(kTunnelPatienceMs, &builder);
  if (rpc->BuildAndStart(backend, &builder)) return rpc;
  return absl::InternalError("cannot start the server for --ssh");
}

bool RpcServer::BuildAndStart(const Backend& backend, grpc::ServerBuilder* builder) {
  services_.push_back(MakeHomeService(backend));
  for (const auto& service : services_) builder->RegisterService(service.get());
  workers_ = WorkersService::Create(backend, builder);
  builder->SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder->AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  server_ = builder->BuildAndStart();
  if (server_ != nullptr) workers_->Start();
  return server_ != nullptr;
}

void RpcServer::Adopt(Fd tunnel) {
  SetBlocking(tunnel, false);
  grpc::AddInsecureChannelFromFd(server_.get(), tunnel.Release());
}

std::shared_ptr<grpc::Channel> RpcServer::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return server_->InProcessChannel(arguments);
}

RpcServer::~RpcServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
  if (workers_) workers_->Stop();
}

}  // namespace seedbed
