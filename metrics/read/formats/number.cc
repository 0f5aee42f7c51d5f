#include "metrics/read/formats/number.h"

#include <charconv>
#include <cstdlib>
#include <string>
#include <system_error>

namespace seedbed::metrics {

std::optional<double> ParseNumber(absl::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not say at which end of the range the number lies.
  if (error == std::errc::result_out_of_range)
    return std::strtod(std::string(text).c_str(), nullptr);
  return value;
}

}  // namespace seedbed::metrics
