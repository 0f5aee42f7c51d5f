#include "tests/support/checkout.h"

#include "absl/strings/strip.h"

namespace seedbed {

Checkout::Checkout() {
  SetEnv("GIT_CONFIG_GLOBAL", "/dev/null");
  for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    SetEnv(role + "NAME", "test");
    SetEnv(role + "EMAIL", "test@example.invalid");
  }
}

std::string Checkout::Shell(const std::string& script) {
  const ProcessResult result = Run({"sh", "-ec", script});
  EXPECT_THAT(result, ExitsWith(0)) << script;
  return std::string(absl::StripSuffix(result.out, "\n"));
}

std::string Checkout::Commit() {
  return Shell(
      "[ -e .git ] || git init -q -b trunk; git add -A; git commit -qm next --allow-empty; "
      "git rev-parse HEAD");
}

}  // namespace seedbed
