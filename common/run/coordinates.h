// Where a variant lies in its sweep. An axis is a `--vary` name, a swept Hydra key, or `variant`
// for variants that were given names.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed {

inline constexpr char kNamedAxis[] = "variant";

struct Coordinate {
  std::string axis;
  std::string value;

  friend auto operator<=>(const Coordinate&, const Coordinate&) = default;
};

// In the order of the variant's name.
using Coordinates = std::vector<Coordinate>;

// "small,lr=0.1,layers=[64,64]".
std::string NameOf(const Coordinates& coordinates);

// The reverse of NameOf, unless a value has ",WORD=" outside brackets.
Coordinates CoordinatesInName(absl::string_view name);

// Of a pb::Variant or a pb::VariantRecord. Plain folders and older runs have only their names.
template <typename Variant>
Coordinates CoordinatesOf(const Variant& variant) {
  if (variant.coordinates().empty()) return CoordinatesInName(variant.name());
  Coordinates coordinates;
  for (const auto& kept : variant.coordinates()) coordinates.push_back({kept.axis(), kept.value()});
  return coordinates;
}

// Null if the variant is not on that axis.
const std::string* ValueOn(const Coordinates& coordinates, absl::string_view axis);

// Every axis of `variants`, in the order in which they first appear.
std::vector<std::string> AxesOf(const std::vector<Coordinates>& variants);

}  // namespace seedbed
