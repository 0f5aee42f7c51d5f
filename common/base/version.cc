#include "common/base/version.h"

namespace seedbed {

std::string Version() {
  return sizeof(SEEDBED_COMMIT) > 1 ? SEEDBED_VERSION " (" SEEDBED_COMMIT ")" : SEEDBED_VERSION;
}

}  // namespace seedbed
