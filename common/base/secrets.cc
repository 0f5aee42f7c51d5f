#include "common/base/secrets.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace seedbed {

bool NamesSecret(absl::string_view name) {
  for (const absl::string_view word : absl::StrSplit(name, absl::ByAnyChar("_-. 0123456789"))) {
    for (const char* ending :
         {"TOKEN", "KEY", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "CREDENTIALS"}) {
      if (absl::EndsWithIgnoreCase(word, ending)) return true;
    }
  }
  return false;
}

}  // namespace seedbed
