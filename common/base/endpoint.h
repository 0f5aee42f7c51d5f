#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

struct Endpoint {
  // HOST:PORT, with an IPv6 address in brackets.
  std::string ToString() const;
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }

  std::string host;
  // 0 for any.
  int port = 0;
};

// HOST:PORT or [V6]:PORT. With no host it is loopback, and with no port 0.
absl::StatusOr<Endpoint> ParseEndpoint(absl::string_view text);

}  // namespace seedbed
