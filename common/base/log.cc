#include "common/base/log.h"

// Header-only, since neither library comes as a static archive.
#define SPDLOG_FMT_EXTERNAL
#define FMT_HEADER_ONLY
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>
#include <tuple>

#include "common/base/executor.h"
#include "common/base/glance.h"
#include "common/base/text.h"

namespace seedbed {

namespace {

// Never destroyed: it may be hanging at exit.
KeyedExecutor* background_writer = nullptr;

}  // namespace

void StartBackgroundLog() { background_writer = new KeyedExecutor({.jobs_per_key = 1000}); }

void EndBackgroundLog() {
  Glance<bool> drained("log", [] {
    background_writer->AwaitIdle();
    return true;
  });
  drained.Await(SteadyMs() + 200);
}

void Log(LogLevel level, absl::string_view message) {
  // Never destroyed: threads may log during exit.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return made;
  }();
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  const auto write = [time = spdlog::log_clock::now(), severity = kLevels[static_cast<int>(level)],
                      line = Printable(message)] {
    logger->log(time, {}, severity, spdlog::string_view_t(line));
  };
  if (background_writer == nullptr) return write();
  std::ignore = background_writer->Post("", write);
}

}  // namespace seedbed
