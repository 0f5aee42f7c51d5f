// Plain structs to bytes and back, for a cache. The bytes follow from the structs' fields, so none
// can be forgotten, and only the program that wrote them can read them.
#pragma once

#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {
namespace packing {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = requires(T& value) { value.has_value(); };
template <typename T>
concept Pair = requires { typename T::first_type; };

// What a container holds, but with a key that can be assigned.
template <typename Container>
struct Element {
  using Type = typename Container::value_type;
};
template <typename Container>
  requires requires { typename Container::mapped_type; }
struct Element<Container> {
  using Type = std::pair<typename Container::key_type, typename Container::mapped_type>;
};

template <typename T>
void Put(const T& value, std::string& out) {
  static_assert(!std::is_pointer_v<T> && !std::ranges::view<T>, "only values can be cached");
  if constexpr (Scalar<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    Put(value.size(), out);
    out += value;
  } else if constexpr (Optional<T>) {
    Put(value.has_value(), out);
    if (value) Put(*value, out);
  } else if constexpr (Pair<T>) {
    Put(value.first, out);
    Put(value.second, out);
  } else if constexpr (std::ranges::range<T>) {
    Put(value.size(), out);
    for (const auto& element : value) Put(element, out);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& field) { Put(field, out); });
  }
}

// Takes `value` from the start of `in`. False if that is too short.
template <typename T>
bool Take(absl::string_view& in, T& value) {
  if constexpr (Scalar<T>) {
    if (in.size() < sizeof value) return false;
    std::memcpy(&value, in.data(), sizeof value);
    in.remove_prefix(sizeof value);
    return true;
  } else if constexpr (Optional<T>) {
    bool present = false;
    value.reset();
    return Take(in, present) && (!present || Take(in, value.emplace()));
  } else if constexpr (Pair<T>) {
    return Take(in, value.first) && Take(in, value.second);
  } else if constexpr (std::ranges::range<T>) {
    size_t count = 0;
    if (!Take(in, count) || count > in.size()) return false;
    value.clear();
    if constexpr (std::is_same_v<T, std::string>) {
      value.assign(in.data(), count);
      in.remove_prefix(count);
    } else {
      for (; count > 0; --count) {
        typename Element<T>::Type element = {};
        if (!Take(in, element)) return false;
        value.insert(value.end(), std::move(element));
      }
    }
    return true;
  } else {
    bool whole = true;
    boost::pfr::for_each_field(value, [&](auto& field) { whole = whole && Take(in, field); });
    return whole;
  }
}

}  // namespace packing

// Each value is a number, enum, string, optional, pair or container, or a struct of such.
std::string Pack(const auto&... values) {
  std::string bytes;
  (packing::Put(values, bytes), ...);
  return bytes;
}

// Whether `bytes` held exactly one T. If not, `value` may have changed all the same.
template <typename T>
bool Unpack(absl::string_view bytes, T& value) {
  return packing::Take(bytes, value) && bytes.empty();
}

}  // namespace seedbed::metrics
