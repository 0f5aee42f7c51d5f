#include "tests/support/later_json.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

std::vector<std::string> WordsOfSentence(const std::string& sentence) {
  return absl::StrSplit(absl::StripSuffix(sentence, "."), absl::ByAnyChar(" (),;"),
                        absl::SkipEmpty());
}

// Whether `now` has every word and number of `then`, in their order.
bool OnlyAddsTo(const std::string& now, const std::string& then) {
  const std::vector<std::string> words = WordsOfSentence(now);
  auto next = words.begin();
  for (const std::string& word : WordsOfSentence(then)) {
    next = std::find(next, words.end(), word);
    if (next == words.end()) return false;
    ++next;
  }
  return true;
}

}  // namespace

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
  } else if (absl::EndsWith(path, ".verdict")) {
    EXPECT_PRED2(OnlyAddsTo, now.as_string(), then.as_string()) << path;
  } else if (!absl::EndsWith(path, ".waiting_for")) {
    EXPECT_EQ(now, then) << path;
  }
}

}  // namespace seedbed
