#include "common/run/run_filter.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace seedbed {
namespace {

// The id that `name` means, or the error's message.
std::string IdMeantBy(const std::string& name, const std::vector<std::string>& newest_first) {
  const auto found = FindRun(name, [&](const std::string& prefix, size_t most) {
    std::vector<std::string> ids;
    for (const std::string& id : newest_first) {
      if (ids.size() < most && id.starts_with(prefix)) ids.push_back(id);
    }
    return ids;
  });
  return found.value_or(std::string(found.status().message()));
}

TEST(FindRunTest, TakesAnIdAUniquePrefixOrLast) {
  const std::vector<std::string> ids = {"k3x9", "k3", "lastly", "k7aa"};
  EXPECT_EQ(IdMeantBy("k7", ids), "k7aa");
  EXPECT_EQ(IdMeantBy("k3", ids), "k3");
  EXPECT_EQ(IdMeantBy("last", ids), "k3x9");
  EXPECT_EQ(IdMeantBy("k", ids), "'k' could be run k3x9 or k3; type more of the id");
  EXPECT_EQ(IdMeantBy("x9", ids), "there is no run 'x9'; 'seedbed status' lists them");
  EXPECT_EQ(IdMeantBy("", {"k3"}), "there is no run ''; 'seedbed status' lists them");
  EXPECT_EQ(IdMeantBy("last", {}), "there is no run 'last'; 'seedbed status' lists them");
}

}  // namespace
}  // namespace seedbed
