// Host names and this machine's addresses.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace seedbed {

// In a static program, keeps names to /etc/hosts and DNS, which are built in. Any other source that
// nsswitch.conf lists is a shared library, and would crash it. Call it before any lookup.
void UseBuiltInNameSources();

// An error, which says where it looked, unless `host` is an address or a name for one. May wait for
// DNS.
absl::Status CheckResolves(const std::string& host);

// HOST:PORT for each IPv4 address of this machine, loopback included.
std::vector<std::string> OwnAddresses(int port);

}  // namespace seedbed
