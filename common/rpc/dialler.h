#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "common/rpc/access.h"

namespace grpc {
class Channel;
}

namespace seedbed {

// How a worker reaches its coordinator. Any thread may call either, `access` first.
struct Dialler {
  std::function<absl::StatusOr<Access>()> access;
  std::function<std::shared_ptr<grpc::Channel>(const Access&)> dial;
};

}  // namespace seedbed
