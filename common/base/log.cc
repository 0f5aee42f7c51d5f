#include "common/base/log.h"

// Header-only, since neither library comes as a static archive.
#define SPDLOG_FMT_EXTERNAL
#define FMT_HEADER_ONLY
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "common/base/text.h"

namespace seedbed {

void Log(LogLevel level, absl::string_view message) {
  // Never destroyed: threads may log during exit.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return made;
  }();
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  const std::string line = Printable(message);
  logger->log(kLevels[static_cast<int>(level)], spdlog::string_view_t(line));
}

}  // namespace seedbed
