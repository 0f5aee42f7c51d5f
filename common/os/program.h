// The file that this process runs from.
//
// Linux reads a program's pages as they are needed, and so refuses to let a running program's file
// be written. Another host of a network file system is not refused: if it overwrites or removes the
// file, the process crashes, and while that file system hangs, so may any thread.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace seedbed {

// If the program lies on a network file system, starts it anew from a copy in memory, which forked
// children share. Call it before the process has a thread or has done anything. After an error it
// goes on as it was.
absl::Status RunFromMemoryIfShared(char** argv);

// What /proc/self/exe's `target` stands for: itself, or the file that was copied.
std::string OriginalProgram(std::string target);

// The path by which a child runs this very build, whatever has become of its file.
std::string OwnProgram();

}  // namespace seedbed
