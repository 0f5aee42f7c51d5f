// The gRPC services. Each checks the caller's token, then only translates.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <memory>

#include "coordinator/rpc/server.h"

namespace seedbed {

std::unique_ptr<grpc::Service> MakeRunsService(const Backend& backend);
std::unique_ptr<grpc::Service> MakeHomeService(const Backend& backend);

// An error unless the caller may be a worker.
enum class Trust : bool { kGuest, kFull };
absl::StatusOr<Trust> TrustInWorker(const Backend& backend, const grpc::ServerContext& call);

absl::Status RequireRole(Role needed, const Credentials& credentials,
                         const std::multimap<grpc::string_ref, grpc::string_ref>& metadata);

}  // namespace seedbed
