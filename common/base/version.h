#pragma once

#include <string>

namespace seedbed {

// "0.1.0 (9f2c1ab)": the release, and the commit if it is known.
std::string Version();

// Of workers.proto. A coordinator refuses a worker that speaks another.
inline constexpr int kWorkerProtocol = 1;

}  // namespace seedbed
