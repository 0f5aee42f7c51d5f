#include "common/base/endpoint.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace seedbed {

std::string Endpoint::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::StatusOr<Endpoint> ParseEndpoint(absl::string_view text) {
  absl::string_view host = text;
  absl::string_view port = "0";
  if (const size_t colon = text.rfind(':'); colon != text.npos && !absl::EndsWith(text, "]")) {
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  } else if (std::all_of(text.begin(), text.end(), absl::ascii_isdigit)) {
    host = "";
    port = text;
  }
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  Endpoint endpoint{host.empty() ? "127.0.0.1" : std::string(host)};
  if (!absl::SimpleAtoi(port, &endpoint.port) || endpoint.port < 0 || endpoint.port > 65535 ||
      (!bracketed && host.find_first_of(":/ ") != host.npos)) {
    return Invalid("'", text, "' is not HOST:PORT, such as 0.0.0.0:7420");
  }
  return endpoint;
}

}  // namespace seedbed
