// An HTTP/1.1 server on one thread, which no client can hold up. It knows no routes.
#pragma once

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
};

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       Handler handler);
  // Closes every connection. The handler is not called afterwards.
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace seedbed::http
