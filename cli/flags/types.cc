#include "cli/flags/types.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "coordinator/plan/paths.h"

namespace seedbed::as {

absl::StatusOr<bool> ParseBool(absl::string_view text) {
  if (bool value = false; absl::SimpleAtob(text, &value)) return value;
  return Invalid("'", text, "' is neither true nor false");
}

absl::StatusOr<int> ReadInt(const Given& given, int least) {
  if (int value = 0; absl::SimpleAtoi(given.word(), &value) && value >= least) return value;
  return Invalid(given.flag, " must be a whole number from ", least, " up, not '", given.word(),
                 "'");
}

absl::StatusOr<double> ReadPositiveNumber(const Given& given) {
  double value = 0;
  if (!absl::SimpleAtod(given.word(), &value) || !std::isfinite(value)) {
    return Invalid(given.flag, " must be a number, not '", given.word(), "'");
  }
  if (value <= 0) return Invalid(given.flag, " must be above 0, not ", value);
  return value;
}

absl::StatusOr<std::string> ReadText(const Given& given) { return given.word(); }

absl::StatusOr<std::string> ReadNonEmpty(const Given& given) {
  if (given.word().empty()) return Invalid(given.flag, " is empty");
  return given.word();
}

absl::StatusOr<std::string> ReadPath(const Given& given) {
  ASSIGN_OR_RETURN(const std::string path, ReadNonEmpty(given));
  return plan::ExpandHome(path);
}

absl::StatusOr<Words> ReadWords(const Given& given) { return given.words; }

absl::StatusOr<Words> ReadPairs(const Given& given) {
  for (const std::string& pair : given.words) {
    if (const size_t equals = pair.find('='); equals == 0 || equals == std::string::npos) {
      return Invalid(given.flag, ": '", Printable(pair), "' is not KEY=VALUE");
    }
  }
  return given.words;
}

}  // namespace seedbed::as
