#include "common/rpc/access.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {

std::string DefaultAccessPath() { return JoinPath(SeedbedHome(), "access.json"); }

absl::StatusOr<Access> ReadAccess(const std::string& path) {
  constexpr char kRemedy[] = "; copy access.json again from the coordinator's SEEDBED_HOME";
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, 1 << 20));
  const absl::StatusOr<Json> json = Json::Parse(DecodeText(bytes));
  if (!json.ok()) return Invalid(path, " is ", json.status().message(), kRemedy);
  const auto text = [&](const char* key) {
    return std::string(absl::StripAsciiWhitespace((*json)[key].as_string()));
  };
  Access access{text("address"), text("http_url"), (*json)["certificate"].as_string(),
                text("token")};
  for (const Json& address : (*json)["fallback_addresses"].as_array()) {
    access.fallback_addresses.push_back(address.as_string());
  }
  if (access.address.empty()) return Invalid(path, " has no address", kRemedy);
  if (!std::all_of(access.token.begin(), access.token.end(), absl::ascii_isgraph)) {
    return Invalid(path, " has a damaged token", kRemedy);
  }
  if (access.certificate.empty() && !absl::StartsWith(access.address, "unix:")) {
    return Invalid(path, " has no certificate", kRemedy);
  }
  return access;
}

absl::Status WriteAccess(const std::string& path, const Access& access) {
  Json json = Json::Object{{"address", access.address},
                           {"http_url", access.http_url},
                           {"certificate", access.certificate},
                           {"token", access.token}};
  if (const std::vector<std::string>& more = access.fallback_addresses; !more.empty()) {
    json.Set("fallback_addresses", Json::Array(more.begin(), more.end()));
  }
  // An embedded host's file is worth nothing after a power cut.
  const WriteOptions options{.mode = 0600, .sync = !access.certificate.empty()};
  return WriteFileAtomically(path, json.Dump({.pretty = true}) + "\n", options);
}

}  // namespace seedbed
