// The types that a flag's row can name. One that a single row uses is defined beside that row.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "absl/strings/numbers.h"
#include "cli/flags/flags.h"
#include "common/base/endpoint.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "coordinator/plan/paths.h"

namespace seedbed::as {

// Reads the value with a parser of text, and puts the flag's name before its error.
template <auto Parse>
auto ParsedBy(const Given& given) {
  auto value = Parse(given.word());
  return value.ok() ? value : Annotate(value.status(), given.flag);
}

inline absl::StatusOr<bool> ParseBool(absl::string_view text) {
  if (bool value = false; absl::SimpleAtob(text, &value)) return value;
  return Invalid("'", text, "' is neither true nor false");
}

inline absl::StatusOr<int> ReadInt(const Given& given, int least) {
  if (int value = 0; absl::SimpleAtoi(given.word(), &value) && value >= least) return value;
  return Invalid(given.flag, " must be a whole number from ", least, " up, not '", given.word(),
                 "'");
}

inline absl::StatusOr<double> ReadPositiveNumber(const Given& given) {
  double value = 0;
  if (!absl::SimpleAtod(given.word(), &value) || !std::isfinite(value)) {
    return Invalid(given.flag, " must be a number, not '", given.word(), "'");
  }
  if (value <= 0) return Invalid(given.flag, " must be above 0, not ", value);
  return value;
}

inline absl::StatusOr<std::string> ReadText(const Given& given) { return given.word(); }

// An empty value is most likely a shell variable that was not set, so it does not mean the default.
inline absl::StatusOr<std::string> ReadNonEmpty(const Given& given) {
  if (given.word().empty()) return Invalid(given.flag, " is empty");
  return given.word();
}

inline absl::StatusOr<std::string> ReadPath(const Given& given) {
  ASSIGN_OR_RETURN(const std::string path, ReadNonEmpty(given));
  return plan::ExpandHome(path);
}

inline absl::StatusOr<Words> ReadWords(const Given& given) { return given.words; }

inline absl::StatusOr<Words> ReadPairs(const Given& given) {
  for (const std::string& pair : given.words) {
    if (const size_t equals = pair.find('='); equals == 0 || equals == std::string::npos) {
      return Invalid(given.flag, ": '", Printable(pair), "' is not KEY=VALUE");
    }
  }
  return given.words;
}

inline constexpr FlagType<bool> kSwitch = {Form::kSwitch, ParsedBy<ParseBool>};
inline constexpr FlagType<bool> kToggle = {Form::kToggle, ParsedBy<ParseBool>};
inline constexpr FlagType<bool> kBool = {Form::kWord, ParsedBy<ParseBool>};

// From 0 up, and from 1 up.
inline constexpr FlagType<int> kCount = {Form::kInteger,
                                         [](const Given& given) { return ReadInt(given, 0); }};
inline constexpr FlagType<int> kPositiveInt = {
    Form::kInteger, [](const Given& given) { return ReadInt(given, 1); }};
inline constexpr FlagType<double> kPositiveNumber = {Form::kWord, ReadPositiveNumber};
inline constexpr FlagType<int64_t> kDurationMs = {Form::kWord, ParsedBy<ParseDurationMs>};
inline constexpr FlagType<int64_t> kBytes = {Form::kWord, ParsedBy<ParseBytes>};
// CPUs or GPUs, in thousandths.
inline constexpr FlagType<int64_t> kMillis = {Form::kWord, ParsedBy<ParseMillis>};
inline constexpr FlagType<Endpoint> kEndpoint = {Form::kWord, ParsedBy<ParseEndpoint>};

inline constexpr FlagType<std::string> kText = {Form::kWord, ReadText};
inline constexpr FlagType<std::string> kNonEmpty = {Form::kWord, ReadNonEmpty};
// Not empty, and with `~` expanded.
inline constexpr FlagType<std::string> kPath = {Form::kWord, ReadPath};
inline constexpr FlagType<std::string> kLine = {Form::kLine, ReadText};
// A line for `sh -c`; not empty.
inline constexpr FlagType<std::string> kScript = {Form::kLine, ReadNonEmpty};

inline constexpr FlagType<Words> kWords = {Form::kWords, ReadWords};
inline constexpr FlagType<Words> kEach = {Form::kEach, ReadWords};
inline constexpr FlagType<Words> kGreedy = {Form::kGreedy, ReadWords};
inline constexpr FlagType<Words> kPairs = {Form::kPairs, ReadPairs};

}  // namespace seedbed::as
