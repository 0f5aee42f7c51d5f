// Dialling a coordinator. Include this only where gRPC's headers are needed anyway.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "absl/status/status.h"
#include "common/os/fd.h"
#include "common/rpc/access.h"

namespace seedbed {

inline constexpr int kMaxMessageBytes = 256 << 20;
// Each end pings this often, and hangs up if no answer comes within as long again.
inline constexpr int kKeepaliveMs = 10'000;
// Through ssh, a ping may wait behind megabytes of a checkpoint.
inline constexpr int kTunnelPatienceMs = 60'000;

// These speak over a socket that leads to the coordinator, and are of no use once that has closed.
std::shared_ptr<grpc::Channel> ChannelOverLocalSocket(Fd socket);
std::shared_ptr<grpc::Channel> ChannelOverTunnel(Fd tunnel);

// Connects when first used, never through a proxy, and redials at least once a second.
std::shared_ptr<grpc::Channel> Dial(const Access& access);

// An error that says what to do, if `access` has only a name, and that does not resolve. May wait
// for DNS.
absl::Status CheckName(const Access& access);

// Keeps gRPC's own log lines off standard error, unless GRPC_VERBOSITY asks for them.
void QuietGrpc();

// Puts the token on a call.
void Authorize(const Access& access, grpc::ClientContext* context);

absl::Status FromGrpc(const grpc::Status& status);
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace seedbed
