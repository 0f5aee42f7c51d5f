#pragma once

#include <cstdint>
#include <functional>
#include <iostream>
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/sim/judge.h"
#include "tests/sim/world.h"
#include "tests/support/memory_file_system.h"

// Adds a line to the trace. The arguments are evaluated only if there is one.
#define TRACE(stage, ...)                                                       \
  do {                                                                          \
    if ((stage).traced && (stage).judge.verdict().empty()) {                    \
      std::cout << (stage).now_ms << "\t" << absl::StrCat(__VA_ARGS__) << "\n"; \
    }                                                                           \
  } while (false)

namespace seedbed::sim {

inline constexpr int64_t kTickMs = 50;
inline constexpr int64_t kWorkerTimeoutMs = 16 * kTickMs;

// What all actors of one history share.
struct Stage {
  int Roll(int sides) { return static_cast<int>(random() % sides); }
  bool OneIn(int n) { return Roll(n) == 0; }
  // Whether something that is due happens in this tick, rather than later.
  bool Promptly() { return !faulty || !OneIn(3); }

  std::mt19937_64 random;
  const Sabotage sabotage;
  const bool traced;
  // Lets the whole world take a step, for a call that hangs.
  const std::function<void()> tick;

  // Calls the Home service for that attempt, as a worker of that instance. The last argument is
  // told, perhaps much later, whether it is admitted.
  std::function<void(const pb::Launch&, const std::string&,
                     std::function<void(const absl::Status&)>)>
      call_home;

  int64_t now_ms = 0;
  // Whether new faults still come.
  bool faulty = true;
  MemoryFileSystem file_server;
  Judge judge;
};

}  // namespace seedbed::sim
