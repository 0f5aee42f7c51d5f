// A cluster fixture that has the last release beside the program under test.
#pragma once

#include <set>
#include <string>

#include "tests/cluster/lab.h"

namespace seedbed {

// What one program offers, a line for each thing.
using Facts = std::set<std::string>;

// Expects that `then` has something, and that `now` has all of it.
void ExpectKept(const Facts& now, const Facts& then);

class Released : public Lab {
 protected:
  // Skips unless SEEDBED_TEST_RELEASE names a folder with the release's program and its proto/.
  // Starts out using the release.
  void SetUp() override;

  // Which program runs whatever is started from here on.
  void UseRelease() { program_ = ReleasePath("seedbed"); }
  void UseCurrent() { program_ = SeedbedPath(); }

  std::string ReleasePath(const std::string& name) const;
  ProcessResult Seedbed(const Words& args) { return Start(args)->Wait(); }
  // The JSON that a command prints. It must succeed.
  Json Ask(const Words& args);

  // `seedbed run` of two variants under three seeds, which log a score. Seed 3 of size=2 fails
  // unless the file `fixed` exists.
  static Words SweepArgs(const std::string& run_dir, const Words& flags = {});

 private:
  std::string release_;
};

}  // namespace seedbed
