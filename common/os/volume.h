#pragma once

#include <string>

namespace seedbed {

// "ext4", say, if `path` lies on a kind of file system that only this machine can change. Else, and
// for what cannot be seen, "".
std::string LocalFileSystemName(const std::string& path);

}  // namespace seedbed
