#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace seedbed::metrics {

// Most logged numbers look like -12.345. One that has up to 15 digits is an exact integer over an
// exact power of ten, so one division gives what std::from_chars would, in about half the time.
class ShortDecimal {
 public:
  // Scans a minus, digits, a point and more digits from `start`, which must be before `limit`.
  ShortDecimal(const char* start, const char* limit) : is_negative_(*start == '-') {
    const char* const first = start + (is_negative_ ? 1 : 0);
    end_ = TakeDigits(first, limit);
    digits_ = end_ - first;
    if (end_ == limit || *end_ != '.') return;
    const char* const fraction = end_ + 1;
    end_ = TakeDigits(fraction, limit);
    decimals_ = end_ - fraction;
    digits_ += decimals_;
  }

  // Where the scan stopped, which may be at an exponent.
  const char* end() const { return end_; }
  bool is_number() const { return digits_ > 0; }
  bool has_value() const { return is_number() && digits_ < kPowers.size(); }
  double value() const {
    return kSigns[is_negative_] * static_cast<double>(static_cast<int64_t>(integer_)) /
           kPowers[decimals_];
  }

 private:
  static constexpr std::array<double, 2> kSigns = {1,
                                                   -1};  // A branch on the sign would be a guess.
  static constexpr std::array<double, 16> kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

  const char* TakeDigits(const char* at, const char* limit) {
    for (; at != limit && *at >= '0' && *at <= '9'; ++at) integer_ = (integer_ * 10) + (*at - '0');
    return at;
  }

  bool is_negative_;
  const char* end_ = nullptr;
  uint64_t integer_ = 0;  // The digits without the point. It may wrap unless has_value().
  size_t digits_ = 0;
  size_t decimals_ = 0;
};

}  // namespace seedbed::metrics
