#include "common/rpc/channel.h"

#include <grpcpp/create_channel_posix.h>

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/endpoint.h"
#include "common/os/environment.h"
#include "common/os/network.h"
#include "common/os/unix_socket.h"

namespace seedbed {

namespace {

absl::Status CheckHost(const std::string& address) {
  const absl::StatusOr<Endpoint> endpoint = ParseEndpoint(address);
  if (!endpoint.ok() || absl::StartsWith(address, "unix:")) return absl::OkStatus();
  return CheckResolves(endpoint->host);
}

}  // namespace

void QuietGrpc() {
#if !defined(GRPC_CPP_VERSION_MINOR) || \
    GRPC_CPP_VERSION_MINOR < 65  // Later ones log through Abseil.
  if (!GetEnv("GRPC_VERBOSITY")) gpr_set_log_function([](gpr_log_func_args* /*line*/) {});
#endif
}

std::shared_ptr<grpc::Channel> Dial(const Access& access) {
  QuietGrpc();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Else a new channel inherits the back-off of an old one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Measuring the line with pings would double the traffic of small messages.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  if (absl::StartsWith(access.address, "unix:")) {
    return grpc::CreateCustomChannel(access.address, grpc::InsecureChannelCredentials(), arguments);
  }
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetSslTargetNameOverride(kCertificateName);
  const auto credentials = grpc::SslCredentials({.pem_root_certs = access.certificate});
  // This policy tries all addresses at once. The usual one waits for each that drops packets.
  arguments.SetLoadBalancingPolicyName("round_robin");
  const bool by_name = access.fallback_addresses.empty() || CheckHost(access.address).ok();
  return grpc::CreateCustomChannel(by_name
                                       ? "dns:///" + access.address
                                       : "ipv4:" + absl::StrJoin(access.fallback_addresses, ","),
                                   credentials, arguments);
}

std::shared_ptr<grpc::Channel> ChannelOverLocalSocket(Fd socket) {
  QuietGrpc();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  SetBlocking(socket, false);
  return grpc::CreateCustomInsecureChannelFromFd("local", socket.Release(), arguments);
}

std::shared_ptr<grpc::Channel> ChannelOverTunnel(Fd tunnel) {
  QuietGrpc();
  // Unlike Dial, this lets gRPC measure the line, which widens its window on a long one.
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kTunnelPatienceMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  SetBlocking(tunnel, false);
  return grpc::CreateCustomInsecureChannelFromFd("home", tunnel.Release(), arguments);
}

absl::Status CheckName(const Access& access) {
  if (!access.fallback_addresses.empty()) return absl::OkStatus();
  const absl::Status resolves = CheckHost(access.address);
  if (resolves.ok()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      resolves.message(), "; give the coordinator --advertise with an address that reaches it"));
}

void Authorize(const Access& access, grpc::ClientContext* context) {
  if (!access.token.empty()) context->AddMetadata("authorization", "Bearer " + access.token);
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace seedbed
