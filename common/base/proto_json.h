// Messages as the JSON that users see. Protobuf's own mapping is not used because it writes 64-bit
// numbers as strings, and bytes in base64.
//
// Fields keep their names and order. Those with presence are left out when absent; all others are
// always written. An enum is its name in lower case without the prefix, or null if UNSPECIFIED.
// Bytes are text. A field `x_at_ms` is `x_at`: an RFC 3339 time, or null for 0.
#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "absl/status/status.h"
#include "common/base/json.h"

namespace seedbed {

Json ToJson(const google::protobuf::Message& message);

// Unknown keys are ignored.
absl::Status FromJson(const Json& json, google::protobuf::Message* message);

// "timed_out" for OUTCOME_TIMED_OUT.
std::string EnumWord(const google::protobuf::EnumDescriptor* type, int number);
template <typename Enum>
std::string EnumWord(Enum value) {
  return EnumWord(google::protobuf::GetEnumDescriptor<Enum>(), value);
}

}  // namespace seedbed
