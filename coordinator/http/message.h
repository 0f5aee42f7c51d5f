// HTTP requests and responses, as routes see them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/json.h"

namespace seedbed::http {

struct Request {
  // HEAD arrives as GET.
  std::string method;
  // The path and query, still encoded.
  std::string target;
  std::string authorization;
  std::string body;
};

struct Response {
  int status = 200;
  std::string content_type;
  // Shared, so that many clients can be sent one text. Null for a stream.
  std::shared_ptr<const std::string> body;
  // Gives a stream's next text, or none. Polled on the server's thread until the client leaves.
  std::function<std::string()> stream;
};

Response TextResponse(std::string content_type, std::string body);
Response JsonResponse(const Json& json);
// The body is {"error": MESSAGE}.
Response ErrorResponse(int status, absl::string_view message);
Response ErrorResponse(const absl::Status& error);

// A decoded request target.
struct Target {
  static absl::StatusOr<Target> Parse(absl::string_view text);

  // A parameter's last value.
  std::string Get(const std::string& name, absl::string_view fallback = "") const;
  std::vector<std::string> GetAll(const std::string& name) const;
  absl::StatusOr<int64_t> GetInt(const std::string& name, int64_t fallback, int64_t least,
                                 int64_t most) const;

  // "/a/b" has {"a", "b"}.
  std::vector<std::string> path;
  std::map<std::string, std::vector<std::string>> query;
};

}  // namespace seedbed::http
