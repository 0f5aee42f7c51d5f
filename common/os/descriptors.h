// For a forked child that goes on without exec. None of these needs /proc or /dev.
#pragma once

#include <vector>

namespace seedbed {

// Closes every descriptor but the three standard ones and `kept`, in which -1 is ignored.
void CloseDescriptorsExcept(std::vector<int> kept);

// Opens /dev/null, or failing that an empty file. Not close-on-exec.
int OpenNull();

// Points standard input, output and error at that.
void DropStandardStreams();

}  // namespace seedbed
