#include "common/os/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <nss.h>
#include <sys/auxv.h>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"

namespace seedbed {

void UseBuiltInNameSources() {
  const bool has_dynamic_loader = getauxval(AT_BASE) != 0;
  if (!has_dynamic_loader) __nss_configure_lookup("hosts", "files dns");
}

absl::Status CheckResolves(const std::string& host) {
  addrinfo* found = nullptr;
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) {
    return Invalid("neither /etc/hosts nor DNS knows the name '", host, "'");
  }
  freeaddrinfo(found);
  return absl::OkStatus();
}

std::vector<std::string> OwnAddresses(int port) {
  std::vector<std::string> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return addresses;
  for (const ifaddrs* it = first; it != nullptr; it = it->ifa_next) {
    if (it->ifa_addr == nullptr || it->ifa_addr->sa_family != AF_INET) continue;
    if ((it->ifa_flags & IFF_UP) == 0) continue;
    char text[INET_ADDRSTRLEN] = {};
    inet_ntop(AF_INET, &reinterpret_cast<sockaddr_in*>(it->ifa_addr)->sin_addr, text, sizeof(text));
    addresses.push_back(absl::StrCat(text, ":", port));
  }
  freeifaddrs(first);
  return addresses;
}

}  // namespace seedbed
