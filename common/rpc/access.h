// What it takes to reach a coordinator: the content of access.json.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace seedbed {

struct Access {
  // HOST:PORT, or unix:PATH for an embedded host.
  std::string address;
  std::string http_url;
  // PEM. The only one that the coordinator may show; empty only for a Unix socket.
  std::string certificate;
  std::string token;
  // IPV4:PORT, for a machine on which the name in `address` does not resolve.
  std::vector<std::string> fallback_addresses;

  bool operator==(const Access&) const = default;
};

// SEEDBED_HOME/access.json.
std::string DefaultAccessPath();

// kNotFound if there is no such file.
absl::StatusOr<Access> ReadAccess(const std::string& path);
// With mode 0600.
absl::Status WriteAccess(const std::string& path, const Access& access);

// The name in every coordinator's certificate. The certificate is pinned, so its host's name does
// not matter and may change.
inline constexpr char kCertificateName[] = "seedbed";

}  // namespace seedbed
