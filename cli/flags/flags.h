// Command-line flags. A table of them drives parsing, --help and sweep files alike.
//
// This is not CLI11 because the Ray launcher's `-ng`, `-sn` and `-cn` must work, and `-` and `_`
// must be the same in a name, neither of which it allows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/status.h"

namespace seedbed {

struct Flag {
  // Without dashes in front, and with `-` between words.
  std::string name;
  // What --help calls its value; empty for a switch.
  std::string value;
  std::string help;
  // Other spellings, with their dashes: "-ng", "--ray-address".
  std::vector<std::string> aliases;
  // Every value counts, where otherwise the last does.
  bool repeatable = false;
  // Takes all the words up to the next flag, like argparse's nargs='+'. Implies repeatable.
  bool greedy = false;
};
using FlagTable = std::vector<Flag>;

FlagTable operator+(FlagTable first, const FlagTable& second);

// The flag spelled `spelling` ("--num_gpus", "-ng"), or an error that suggests the nearest.
absl::StatusOr<const Flag*> FindFlag(const FlagTable& table, absl::string_view spelling);

// A parsed command line. Flags are asked for by `Flag::name`, and errors name the flag.
class Args {
 public:
  // With `stop_at_positional`, the first word that is not a flag starts rest().
  static absl::StatusOr<Args> Parse(const FlagTable& table, const std::vector<std::string>& words,
                                    bool stop_at_positional = false);

  bool Has(const std::string& name) const { return values_.contains(name); }
  std::string Get(const std::string& name, absl::string_view fallback = "") const;
  std::vector<std::string> GetAll(const std::string& name) const;
  absl::StatusOr<int> GetInt(const std::string& name, int fallback, int least = 0) const;
  absl::StatusOr<double> GetDouble(const std::string& name, double fallback) const;
  // Through a parser such as those of common/base/units.h.
  template <typename T, typename Fallback>
  absl::StatusOr<T> Get(const std::string& name, absl::StatusOr<T> (*parse)(absl::string_view),
                        const Fallback& fallback) const {
    if (!Has(name)) return T(fallback);
    absl::StatusOr<T> value = parse(Get(name));
    return value.ok() ? value : Annotate(value.status(), "--" + name);
  }

  // Gives a flag these values unless it has some. A switch takes one empty value.
  void SetDefault(const std::string& name, std::vector<std::string> values);

  // Words that are not flags, before `--`.
  const std::vector<std::string>& positional() const { return positional_; }
  // Words after `--`.
  const std::vector<std::string>& rest() const { return rest_; }
  // All of them, as typed.
  const std::vector<std::string>& words() const { return words_; }

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> positional_;
  std::vector<std::string> rest_;
  std::vector<std::string> words_;
};

// One aligned, wrapped entry a flag.
std::string DescribeFlags(const FlagTable& table);

}  // namespace seedbed
