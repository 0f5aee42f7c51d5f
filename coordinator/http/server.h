// An HTTP/1.1 server on one thread, which no client can hold up. It knows no routes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/endpoint.h"
#include "coordinator/http/message.h"

namespace seedbed::http {

// Any thread may call it, at any time. Only a first call in time counts.
using Reply = std::function<void(Response)>;
// Called on the server's thread, so it must not block.
using Handler = std::function<void(const Request&, Reply)>;

struct ServerOptions {
  Endpoint endpoint;
  // PEM; both empty for plain HTTP.
  std::string certificate;
  std::string private_key;

  // One more connection closes the one that has been quiet for longest.
  size_t max_connections = 512;
  uint32_t max_header_bytes = 32 << 10;
  uint32_t max_body_bytes = 4 << 10;
  // For a client to send a whole request, or take a whole response.
  int64_t client_timeout_ms = 60'000;
  // For the handler to reply, after which the client gets 504.
  int64_t reply_timeout_ms = 10'000;
};

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options, Handler handler);
  // Closes every connection. The handler is not called afterwards.
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace seedbed::http
