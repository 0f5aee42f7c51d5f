#include "coordinator/plan/seeds.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/roster.h"

namespace seedbed::plan {
namespace {

absl::Status NotSeeds(absl::string_view text) {
  return Invalid("'", Printable(text.substr(0, 60)),
                 "' is not a seed or a range; write whole numbers of 64 bits, as in 0-9,42");
}

absl::Status AppendSeedRange(absl::string_view word, std::vector<int64_t>* seeds) {
  const size_t dash = word.find('-', 1);
  int64_t first = 0;
  int64_t last = 0;
  if (!absl::SimpleAtoi(word.substr(0, dash), &first) ||
      !absl::SimpleAtoi(dash == absl::string_view::npos ? word : word.substr(dash + 1), &last)) {
    return NotSeeds(word);
  }
  if (last < first) {
    return Invalid("the range ", word, " runs backwards; write ", last, "-", first);
  }
  if (static_cast<uint64_t>(last) - static_cast<uint64_t>(first) >= kMaxTasks - seeds->size()) {
    return Invalid("with ", word, " there are more seeds than the limit of ", kMaxTasks);
  }
  for (int64_t seed = first; seed < last; ++seed) seeds->push_back(seed);
  seeds->push_back(last);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> ParseSeeds(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::StartsWith(text, "[") && absl::EndsWith(text, "]")) {
    text = text.substr(1, text.size() - 2);
  }
  const std::string list = absl::StrReplaceAll(text, {{" - ", "-"}, {"\u00a0", " "}});
  std::vector<int64_t> seeds;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    const size_t before = seeds.size();
    for (const absl::string_view word :
         absl::StrSplit(item, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
      // "1 -3" may be a range, or two seeds.
      if (word[0] == '-' && seeds.size() > before) return NotSeeds(item);
      RETURN_IF_ERROR(AppendSeedRange(word, &seeds));
    }
    if (seeds.size() == before) {
      return Invalid("a seed is missing from '", Printable(text.substr(0, 60)),
                     "'; write a list such as 0-9,42");
    }
  }
  std::vector<int64_t> sorted = seeds;
  if (!std::is_sorted(sorted.begin(), sorted.end())) std::sort(sorted.begin(), sorted.end());
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end()) {
    return Invalid("seed ", *twice, " is repeated; two runs of one seed are not two samples");
  }
  return seeds;
}

}  // namespace seedbed::plan
