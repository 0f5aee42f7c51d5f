#include "tests/support/later_json.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/support/sandbox.h"

namespace seedbed {

void ExpectHoldsAllOf(const Json& now, const Json& then, const std::string& path) {
  if (then.is_object()) {
    for (const auto& [key, member] : then.as_object()) {
      ASSERT_NE(now.Find(key), nullptr) << path << "." << key;
      ExpectHoldsAllOf(now[key], member, absl::StrCat(path, ".", key));
    }
  } else if (then.is_array()) {
    ASSERT_EQ(now.as_array().size(), then.as_array().size()) << path;
    for (size_t i = 0; i < then.as_array().size(); ++i) {
      ExpectHoldsAllOf(now.at(i), then.at(i), absl::StrCat(path, "[", i, "]"));
    }
  } else if (!absl::EndsWith(path, ".waiting_for")) {
    EXPECT_EQ(now, then) << path;
  }
}

}  // namespace seedbed
