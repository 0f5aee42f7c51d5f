#include "coordinator/http/message.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace seedbed::http {
namespace {

absl::StatusOr<std::string> PercentDecode(absl::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    const absl::string_view digits = text.substr(at + 1, 2);
    if (digits.size() != 2 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      return Invalid("the address has a stray '%'; write it as %25");
    }
    decoded += absl::HexStringToBytes(digits);
    at += 2;
  }
  return decoded;
}

}  // namespace

Response TextResponse(std::string content_type, std::string body) {
  return {.content_type = std::move(content_type),
          .body = std::make_shared<const std::string>(std::move(body))};
}

Response JsonResponse(const Json& json) {
  return TextResponse("application/json", json.Dump() + "\n");
}

Response ErrorResponse(int status, absl::string_view message) {
  Response response = JsonResponse(Json::Object{{"error", message}});
  response.status = status;
  return response;
}

Response ErrorResponse(const absl::Status& error) {
  // A source's own want of credentials is not its client's, so nothing here becomes a 401.
  const int status = absl::IsInvalidArgument(error) ? 400 : absl::IsNotFound(error) ? 404 : 503;
  return ErrorResponse(status, error.message());
}

absl::StatusOr<Target> Target::Parse(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "/")) return Invalid("the path must start with '/'");
  using Halves = std::pair<absl::string_view, absl::string_view>;
  const Halves whole = absl::StrSplit(text, absl::MaxSplits('?', 1));
  Target target;
  for (const absl::string_view part : absl::StrSplit(whole.first, '/', absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(target.path.emplace_back(), PercentDecode(part));
  }
  const std::string query = absl::StrReplaceAll(whole.second, {{"+", " "}});
  for (const absl::string_view part : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const Halves parameter = absl::StrSplit(part, absl::MaxSplits('=', 1));
    ASSIGN_OR_RETURN(const std::string name, PercentDecode(parameter.first));
    ASSIGN_OR_RETURN(target.query[name].emplace_back(), PercentDecode(parameter.second));
  }
  return target;
}

std::string Target::Get(const std::string& name, absl::string_view fallback) const {
  const auto it = query.find(name);
  return it == query.end() ? std::string(fallback) : it->second.back();
}

std::vector<std::string> Target::GetAll(const std::string& name) const {
  const auto it = query.find(name);
  return it == query.end() ? std::vector<std::string>() : it->second;
}

absl::StatusOr<int64_t> Target::GetInt(const std::string& name, int64_t fallback, int64_t least,
                                       int64_t most) const {
  const std::string text = Get(name);
  int64_t value = fallback;
  if (text.empty() || (absl::SimpleAtoi(text, &value) && value >= least && value <= most)) {
    return value;
  }
  return Invalid(name, " must be a whole number from ", least, " to ", most, ", not '", text, "'");
}

}  // namespace seedbed::http
