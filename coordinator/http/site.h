// The HTTP API and the dashboard. openapi.yaml describes the routes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/endpoint.h"
#include "common/base/executor.h"
#include "coordinator/http/routes.h"
#include "coordinator/http/server.h"
#include "coordinator/http/sign_in.h"
#include "coordinator/http/source.h"
#include "coordinator/rpc/credentials.h"

namespace seedbed::http {

struct SiteOptions {
  // Either token may read everything.
  Credentials credentials;
  // With the credentials' certificate.
  bool tls = false;
  // The text of /metrics; empty where there are none. Must not block.
  std::function<std::string()> metrics;
};

// The destructor waits for the files that are being read.
class Site {
 public:
  // `source` must outlive it.
  Site(const Source& source, SiteOptions options) : source_(source), options_(std::move(options)) {}

  // Starts to serve, and returns the port. May be called again only after failing.
  absl::StatusOr<int> Listen(const Endpoint& endpoint);

 private:
  static constexpr KeyedExecutor::Limits kRequestLimits = {
      .threads = 64, .keys = 64, .jobs_per_key = 128};

  void Handle(const Request& request, const Reply& reply);
  Response SignIn(const std::string& body);
  // For /api/v1/runs/RUN/REST...
  void HandleRun(const Target& target, const Reply& reply);

  // Each part uses only those above it.
  const Source& source_;
  const SiteOptions options_;
  SignInCodes codes_{options_.credentials};
  StatusFeed status_{source_};
  Results results_;
  // Apart, so that hung files cannot use up the threads of what needs none.
  KeyedExecutor lists_{kRequestLimits};
  KeyedExecutor records_{kRequestLimits};
  KeyedExecutor files_{kRequestLimits};
  std::unique_ptr<Server> server_;
};

}  // namespace seedbed::http
