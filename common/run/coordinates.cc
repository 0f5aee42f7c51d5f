#include "common/run/coordinates.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace seedbed {
namespace {

// The length of the AXIS in a text that starts with "AXIS=", else 0.
size_t LengthOfAxis(absl::string_view text) {
  size_t length = 0;
  while (length < text.size() &&
         (absl::ascii_isalnum(text[length]) || absl::StrContains("_.-/@$", text[length]))) {
    ++length;
  }
  return absl::StartsWith(text.substr(length), "=") ? length : 0;
}

// Up to the first comma, outside brackets, that another "AXIS=" follows.
size_t LengthOfValue(absl::string_view text) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (absl::StrContains("([{", text[i])) ++depth;
    if (absl::StrContains(")]}", text[i]) && depth > 0) --depth;
    if (text[i] == ',' && depth == 0 && LengthOfAxis(text.substr(i + 1)) > 0) return i;
  }
  return text.size();
}

}  // namespace

std::string NameOf(const Coordinates& coordinates) {
  std::string name;
  for (const auto& [axis, value] : coordinates) {
    const bool bare = name.empty() && axis == kNamedAxis;
    absl::StrAppend(&name, name.empty() ? "" : ",", bare ? "" : axis + "=", value);
  }
  return name;
}

Coordinates CoordinatesInName(absl::string_view name) {
  Coordinates coordinates;
  while (!name.empty()) {
    const size_t axis_length = LengthOfAxis(name);
    const std::string axis(axis_length > 0 ? name.substr(0, axis_length) : kNamedAxis);
    if (axis_length > 0) name.remove_prefix(axis_length + 1);
    const size_t value_length = LengthOfValue(name);
    coordinates.push_back({axis, std::string(name.substr(0, value_length))});
    name.remove_prefix(std::min(value_length + 1, name.size()));
  }
  return coordinates;
}

const std::string* ValueOn(const Coordinates& coordinates, absl::string_view axis) {
  for (const Coordinate& coordinate : coordinates) {
    if (coordinate.axis == axis) return &coordinate.value;
  }
  return nullptr;
}

std::vector<std::string> AxesOf(const std::vector<Coordinates>& variants) {
  std::vector<std::string> axes;
  for (const Coordinates& coordinates : variants) {
    for (const auto& [axis, value] : coordinates) {
      if (std::ranges::count(axes, axis) == 0) axes.push_back(axis);
    }
  }
  return axes;
}

}  // namespace seedbed
