// The types that a flag's row can name. One that a single row uses is defined beside that row.
#pragma once

#include <cstdint>
#include <string>

#include "cli/flags/flags.h"
#include "common/base/endpoint.h"
#include "common/base/units.h"

namespace seedbed::as {

// Reads the value with a parser of text, and puts the flag's name before its error.
template <auto Parse>
auto ParsedBy(const Given& given) {
  auto value = Parse(given.word());
  return value.ok() ? value : Annotate(value.status(), given.flag);
}

absl::StatusOr<bool> ParseBool(absl::string_view text);
absl::StatusOr<int> ReadInt(const Given& given, int least);
absl::StatusOr<double> ReadPositiveNumber(const Given& given);
absl::StatusOr<std::string> ReadText(const Given& given);
// An empty value is most likely a shell variable that was not set, so it does not mean the default.
absl::StatusOr<std::string> ReadNonEmpty(const Given& given);
absl::StatusOr<std::string> ReadPath(const Given& given);
absl::StatusOr<Words> ReadWords(const Given& given);
absl::StatusOr<Words> ReadPairs(const Given& given);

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
