#include "coordinator/compose/sweep.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/override.h"
#include "coordinator/compose/quote.h"
#include "coordinator/compose/repository.h"
#include "coordinator/compose/scanner.h"

namespace seedbed::compose {
namespace {

// Hydra's sweeper writes each value out and parses it again, so that the string
// in choice('1') becomes a number. Text that it could not parse is quoted here.
std::string SpellScalar(const Value& scalar, char quote) {
  if (!scalar.is_string()) return scalar.is_null() ? "null" : scalar.Str();
  if (quote != 0) return InOverrideQuotes(scalar.as_string(), quote);
  std::string escaped;
  for (const char c : scalar.as_string()) {
    if (absl::StrContains(kEscapable, c)) {
      escaped += '\\';
    } else if (!MayBeUnquoted(c)) {
      return InOverrideQuotes(scalar.as_string(), '\'');
    }
    escaped += c;
  }
  return escaped;
}

std::string Spell(const Element& element) {
  if (element.kind == Element::Kind::kScalar) return SpellScalar(element.scalar, element.quote);
  const bool is_dict = element.kind == Element::Kind::kDict;
  std::string text = is_dict ? "{" : "[";
  for (size_t i = 0; i < element.items.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? "," : "", is_dict ? SpellScalar(element.keys[i], 0) + ":" : "",
                    Spell(element.items[i]));
  }
  return text + (is_dict ? "}" : "]");
}

// One of the values that an override takes.
struct Setting {
  std::string spelled;
  std::string label;
};
using Settings = std::vector<Setting>;

Setting SettingOf(const Element& element) {
  const std::string spelled = Spell(element);
  if (element.scalar.is_bool()) return {spelled, element.scalar.as_bool() ? "true" : "false"};
  return {spelled, element.scalar.is_string() ? element.scalar.as_string() : spelled};
}

// About how many values a range has, found without making them.
absl::StatusOr<double> RangeLength(const Element& range) {
  const Value& step = range.items[2].scalar;
  ASSIGN_OR_RETURN(const Value span,
                   Calculate(Operator::kSubtract, range.items[1].scalar, range.items[0].scalar));
  if (step.as_double() == 0 || !std::isfinite(step.as_double()) ||
      !std::isfinite(span.as_double())) {
    return Invalid("a range needs finite numbers, and a step that is not 0");
  }
  return std::max(std::floor(span.as_double() / step.as_double()), 1.0);
}

absl::StatusOr<Settings> RangeSettings(const Element& range, size_t most) {
  const Value& stop = range.items[1].scalar;
  const Value& step = range.items[2].scalar;
  Value at = range.items[0].scalar;
  Settings settings;
  if (at.is_float() || stop.is_float() || step.is_float()) {
    for (const double value :
         FloatRange(at.as_double(), stop.as_double(), step.as_double(), most)) {
      settings.push_back(SettingOf({.scalar = Value::Float(value)}));
    }
    return settings;
  }
  ASSIGN_OR_RETURN(at, ToInt(at));
  while (settings.size() < most) {
    ASSIGN_OR_RETURN(const std::partial_ordering order, Compare(at, stop));
    if (!(step.as_double() > 0 ? std::is_lt(order) : std::is_gt(order))) break;
    settings.push_back(SettingOf({.scalar = at}));
    ASSIGN_OR_RETURN(at, Calculate(Operator::kAdd, at, step));
  }
  return settings;
}

absl::StatusOr<Settings> GlobSettings(const Override& sweep, const Repository& repository) {
  const auto matches = [](const Element& patterns, const std::string& option) {
    return std::ranges::any_of(patterns.items, [&option](const Element& pattern) {
      return fnmatch(pattern.scalar.as_string().c_str(), option.c_str(), FNM_NOESCAPE) == 0;
    });
  };
  const std::vector<std::string> options = repository.Options(sweep.key);
  Settings settings;
  for (const std::string& option : options) {
    if (matches(sweep.value.items[0], option) && !matches(sweep.value.items[1], option)) {
      settings.push_back({QuoteOverrideValue(option), option});
    }
  }
  if (!settings.empty()) return settings;
  if (options.empty()) return Invalid("glob needs a config group, and '", sweep.key, "' is none");
  return Invalid("no option matches; '", sweep.key, "' has ", ListSome(options, kNamesShown));
}

// An override with all the values that it takes.
struct Axis {
  const Override* source;
  Settings settings;
};

// Fills in every axis but the ranges, whose lengths are first to be checked.
absl::Status ListChoices(const Request& request, const std::vector<Override>& overrides,
                         Axis& axis) {
  const Element& value = axis.source->value;
  if (value.is_sweep() && axis.source->ConfiguresHydra())
    return Invalid("Hydra's own settings cannot be swept");
  if (value.kind == Element::Kind::kInterval)
    return Invalid("an interval has no list of values; use range()");
  if (value.kind == Element::Kind::kGlob) {
    ASSIGN_OR_RETURN(const Repository repository, Repository::Open(request, overrides));
    ASSIGN_OR_RETURN(axis.settings, GlobSettings(*axis.source, repository));
  } else if (value.kind == Element::Kind::kChoice) {
    for (const Element& item : value.items) {
      RETURN_IF_ERROR(item.ToValue().status());
      axis.settings.push_back(SettingOf(item));
    }
  } else if (!value.is_sweep()) {
    axis.settings.emplace_back();
  }
  return absl::OkStatus();
}

// As in Hydra's sweeper, of two overrides with one target the later takes the earlier's place.
std::vector<Axis> AxesOf(const std::vector<Override>& overrides) {
  std::vector<Axis> axes;
  absl::flat_hash_map<std::string, size_t> places;
  for (const Override& override : overrides) {
    const auto [place, is_new] = places.try_emplace(override.Target(), axes.size());
    if (is_new) axes.emplace_back();
    axes[place->second].source = &override;
  }
  return axes;
}

// Lists every axis's values, and returns the number of combinations.
absl::StatusOr<size_t> FillAxes(const Request& request, const std::vector<Override>& overrides,
                                size_t max_points, std::vector<Axis>& axes) {
  const auto check = [max_points](double points) {
    if (points <= static_cast<double>(max_points)) return absl::OkStatus();
    return BeyondLimit("the sweep has more than ", max_points, " combinations");
  };
  double at_least = 1;
  for (Axis& axis : axes) {
    const auto& [source, settings] = axis;
    RETURN_IF_ERROR(Locate(ListChoices(request, overrides, axis), source->origin));
    absl::StatusOr<double> length = static_cast<double>(settings.size());
    if (source->value.kind == Element::Kind::kRange) length = RangeLength(source->value);
    RETURN_IF_ERROR(
        Locate(length.ok() ? check(at_least *= *length) : length.status(), source->origin));
  }
  double points = 1;
  for (auto& [source, settings] : axes) {
    if (source->value.kind == Element::Kind::kRange) {
      ASSIGN_OR_RETURN(settings, RangeSettings(source->value, max_points + 1));
    }
    points *= static_cast<double>(settings.size());
    RETURN_IF_ERROR(
        Locate(settings.empty() ? Invalid("the range is empty") : check(points), source->origin));
  }
  return static_cast<size_t>(points);
}

}  // namespace

absl::StatusOr<std::vector<SweepPoint>> ExpandSweeps(const Request& request, size_t max_points) {
  ASSIGN_OR_RETURN(const std::vector<Override> overrides, ParseOverrides(request.overrides));
  if (std::ranges::none_of(overrides, &Element::is_sweep, &Override::value)) {
    return std::vector<SweepPoint>{{.overrides = request.overrides}};
  }
  std::vector<Axis> axes = AxesOf(overrides);
  ASSIGN_OR_RETURN(const size_t count, FillAxes(request, overrides, max_points, axes));
  std::vector<SweepPoint> points(count);
  size_t period = count;
  for (const auto& [source, settings] : axes) {
    period /= settings.size();
    for (size_t i = 0; i < count; ++i) {
      if (!source->value.is_sweep()) {
        points[i].overrides.push_back(source->text);
        continue;
      }
      const Setting& setting = settings[i / period % settings.size()];
      points[i].overrides.push_back(absl::StrCat(source->Target(), "=", setting.spelled));
      points[i].swept.emplace_back(source->KeyAndPackage(), setting.label);
    }
  }
  return points;
}

}  // namespace seedbed::compose
