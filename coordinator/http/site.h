// The HTTP API and the dashboard. openapi.yaml describes the routes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/endpoint.h"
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

class Site {
 public:
  // `source` must outlive it.
  Site(const Source& source, SiteOptions options);
  // Waits for the files that are being read.
  ~Site();

  // Starts to serve, and returns the port. May be called again only after failing.
  absl::StatusOr<int> Listen(const Endpoint& endpoint);

  // Stops serving. False if a read hangs, so that the destructor would: exit without it.
  [[nodiscard]] bool Stop();

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace seedbed::http
