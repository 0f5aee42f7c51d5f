// A fixture for `bench`, `profile` and `publish`, with shell scripts for trainers and for Python.
#pragma once

#include <string>
#include <vector>

#include "common/base/text.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class FrontEnd : public ::testing::Test {
 protected:
  // The Python on PATH notes what it was asked in asked.json, and answers with answer.json. While
  // the file `refuse` exists, it fails.
  FrontEnd() {
    box_.Write("bin/python", R"(#!/bin/sh
cat > asked.json
if [ -e refuse ]; then echo 'the token was refused' >&2; exit 1; fi
cat answer.json
)");
    box_.SetEnv("PATH", box_.Path("bin") + ":/usr/bin:/bin");
  }

  static std::vector<std::string> Words(const std::string& line) {
    return ShellSplit(line).value();
  }
  ProcessResult Seedbed(const std::string& line) { return box_.Seedbed(Words(line)); }

  // The paths in the repository of the last upload.
  std::vector<std::string> Uploaded() const {
    const Json asked = box_.ReadJson("asked.json");
    std::vector<std::string> paths;
    for (const Json& file : asked["files"].as_array()) paths.push_back(file["path"].as_string());
    return paths;
  }

  Sandbox box_;
};

inline auto EndsSaying(int status, const std::string& message) {
  return ::testing::AllOf(::testing::Field(&ProcessResult::exit_code, status),
                          ::testing::Field(&ProcessResult::err, ::testing::HasSubstr(message)));
}

}  // namespace seedbed
