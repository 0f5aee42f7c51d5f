#pragma once

namespace seedbed {

// Does nothing unless this is process 1, as in a container. Then the caller goes on in a child,
// while process 1 reaps orphans, passes signals on, and exits as the child does. Call it before
// any thread exists.
void ServeAsInitIfFirst();

}  // namespace seedbed
