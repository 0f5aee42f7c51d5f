#include "common/rpc/channel.h"

#include <string>

#include "absl/strings/match.h"
#include "common/os/environment.h"

namespace seedbed {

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
  return grpc::CreateCustomChannel("dns:///" + access.address, credentials, arguments);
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
