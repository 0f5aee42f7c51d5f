#pragma once

#include <cstdint>
#include <string>

namespace seedbed {

// A number for the file or folder at `path`, which a rename keeps and a copy does not; 0 if there
// is none. A deleted file's inode is given out again, so its time of birth counts too, where the
// file system keeps one.
uint64_t IdentityOf(const std::string& path);

}  // namespace seedbed
