// Command-line flags. A flag is one typed row of a table, bound to the place that its value goes:
//
//   {"limit", as::kCount, "N", "rows to show ({default})", &options->rows, {.fallback = "20"}}
//
// Parsing, --help, the manual, completions, sweep files and their schema all follow from the rows.
//
// This is not CLI11 because the Ray launcher's `-ng`, `-sn` and `-cn` must work, and `-` and `_`
// must be the same in a name, neither of which it allows.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/status.h"

namespace seedbed {

using Words = std::vector<std::string>;

// How a value is written, on a command line and in a sweep file.
enum class Form : uint8_t {
  kSwitch,  // No value. In a file, `false` is as if the key were absent.
  kToggle,  // A switch that `false` in a file turns off.
  // Of these, the last that is given counts.
  kWord,
  kInteger,  // A word that the schema calls an integer.
  kList,     // A word with commas, or in a file a list.
  kLine,     // A word that holds another program's command line, and so may look like a flag.
  kWords,    // Such a line, split as a shell would; or in a file a list.
  // Of these, each that is given counts. In a file they are a list.
  kEach,
  kGreedy,    // Takes all the words up to the next flag, like argparse's nargs='+'.
  kPairs,     // KEY=VALUE, or in a file a map.
  kAxes,      // NAME=A,B, or in a file a map of lists.
  kSettings,  // KEY=VALUE, or in a file a nested map whose values keep YAML's types.
  // Only in a file.
  kCommand,    // Like kWords, but refuses a shell's operators.
  kOverrides,  // A kCommand, or a map.
  kVariants,   // A map from each variant's name to its keys.
};

// What was given for a flag. `flag` is its name with dashes, for messages.
struct Given {
  const std::string& word() const { return words.back(); }

  std::string flag;
  Words words;
};

// See cli/flags/types.h. The errors of `read` name the flag.
template <typename T>
struct FlagType {
  Form form;
  absl::StatusOr<T> (*read)(const Given& given);
};

// Where a flag may be given, besides the table that its row stands in.
enum Scope : uint8_t {
  kInVariant = 1 << 0,      // Under a variant's name in a sweep file.
  kInResume = 1 << 1,       // To `resume` and `set`.
  kInExec = 1 << 2,         // To `exec`.
  kInExperiments = 1 << 3,  // To `bench` and `profile`.
  kWithResults = 1 << 4,    // To those two when they name earlier results, and run nothing.
};

// The heading that --help and the manual list a flag under. They come in this order.
enum class Topic : uint8_t {
  kCommon,  // What most users of the command need.
  kComparing,
  kConfigs,
  kHydra,
  kFailures,
  kPlacement,
  kEnvironment,
  kMetrics,
  kWandb,
  kQueueing,
  kStopping,
  kPublishing,
  kPool,
  kSsh,
  kShipping,
  kSlurm,
};

struct FlagTraits {
  Topic topic = Topic::kCommon;
  // Other spellings, with their dashes: "-ng", "--ray-address".
  Words aliases;
  // The default, as a user would type it. It replaces "{default}" in the help.
  std::string fallback;
  // A union of Scopes.
  int scope = 0;
  // Two flags that have the same message here are refused with it on one command line.
  absl::string_view conflict;
  // If set and true, earlier rows have left this one without effect, and any value is accepted.
  std::function<bool()> is_moot;
};

struct Flag : FlagTraits {
  // `target` points to what the value is assigned to, or is a function that takes the value and
  // may return a status. What it refers to must outlive the row.
  template <typename T, typename Target>
  Flag(const char* name, FlagType<T> type, const char* placeholder, absl::string_view help,
       Target target, FlagTraits traits = {})
      : Flag(name, type.form, placeholder, help, std::move(traits)) {
    set = [read = type.read, target = std::move(target)](const Given& given) -> absl::Status {
      ASSIGN_OR_RETURN(T value, read(given));
      if constexpr (std::is_pointer_v<Target>) {
        *target = std::move(value);
      } else if constexpr (std::is_void_v<std::invoke_result_t<Target, T>>) {
        target(std::move(value));
      } else {
        return target(std::move(value));
      }
      return absl::OkStatus();
    };
  }
  // A row with no setter, whose owner looks for it.
  Flag(const char* name, Form form, const char* placeholder, absl::string_view help,
       FlagTraits traits = {});

  bool is_switch() const { return form <= Form::kToggle; }
  bool repeatable() const { return form >= Form::kEach && form <= Form::kSettings; }

  // Takes the value as it is written on a command line.
  absl::Status SetText(Words texts) const;

  // Without dashes in front, and with `-` between words.
  std::string name;
  Form form;
  // What --help calls the value. Like `help`, it is only ever shown.
  std::string placeholder;
  std::string help;
  std::function<absl::Status(const Given&)> set;
};
using FlagTable = std::vector<Flag>;

FlagTable operator+(FlagTable first, FlagTable second);
// The rows that may be given in `scope`.
FlagTable InScope(Scope scope, FlagTable table);

// The flag spelled `spelling` ("--num_gpus", "-ng"), or an error that suggests the nearest.
absl::StatusOr<const Flag*> FindFlag(const FlagTable& table, absl::string_view spelling);

// Sets each flag that has a fallback to it.
absl::Status ApplyDefaults(const FlagTable& table);

// A command line, sorted into flags and other words.
class Args {
 public:
  // Sets nothing. With `stop_at_positional`, the first word that is not a flag starts rest().
  static absl::StatusOr<Args> Parse(const FlagTable& table, const Words& words,
                                    bool stop_at_positional = false);

  // Sets those flags of `table` that were given, in the table's order, and leaves the others alone.
  // So a command line can be laid over a sweep file, or over the run that it resumes.
  absl::Status Apply(const FlagTable& table) const;

  // The flag's values as typed, or null if it was not given.
  const Words* Find(const Flag& flag) const;

  // Words that are not flags, before `--`.
  const Words& positional() const { return positional_; }
  // Words after `--`.
  const Words& rest() const { return rest_; }
  // Both of those.
  Words operands() const;
  // The whole line, as typed.
  const Words& words() const { return words_; }

 private:
  std::map<std::string, Words> values_;
  Words positional_;
  Words rest_;
  Words words_;
};

struct FlagGroup {
  absl::string_view heading;
  // They point into the table, and keep its order.
  std::vector<const Flag*> flags;
};
// A group for each Topic that has a row.
std::vector<FlagGroup> GroupByTopic(const FlagTable& table);

// Each group after a blank line and its heading, with one aligned, wrapped entry a flag.
std::string DescribeFlags(const FlagTable& table);

}  // namespace seedbed
