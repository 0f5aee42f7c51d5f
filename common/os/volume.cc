#include "common/os/volume.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cstdint>
#include <utility>

namespace seedbed {

std::string LocalFileSystemName(const std::string& path) {
  constexpr std::pair<uint32_t, const char*> kLocalKinds[] = {
      {EXT4_SUPER_MAGIC, "ext4"}, {XFS_SUPER_MAGIC, "xfs"}, {BTRFS_SUPER_MAGIC, "btrfs"},
      {0x2fc12fc1, "zfs"},        {TMPFS_MAGIC, "tmpfs"},   {OVERLAYFS_SUPER_MAGIC, "overlay"}};
  struct statfs volume = {};
  if (statfs(path.c_str(), &volume) != 0) return "";
  for (const auto& [magic, name] : kLocalKinds) {
    if (static_cast<uint32_t>(volume.f_type) == magic) return name;
  }
  return "";
}

}  // namespace seedbed
