#pragma once

#include <string>

#include "tests/support/sandbox.h"

namespace seedbed {

// A sandbox for a project whose code changes, with none of the user's settings for git.
class Checkout : public Sandbox {
 public:
  Checkout();

  // The output of a shell's script, which must succeed, without its last line end.
  std::string Shell(const std::string& script);
  // Commits all that is not ignored, in a repository that is made if need be. Returns the commit.
  std::string Commit();
};

}  // namespace seedbed
