// The quick ways to read a number and a CSV row, against the general ones.

#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

TEST(ShortDecimalTest, NumbersAreThoseOfFromCharsToTheLastBit) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    std::string text = std::to_string(random()).substr(0, random() % 19);
    if (random() % 4 == 0) text.insert(0, random() % 5, '0');
    if (random() % 4 != 0) text.insert(random() % (text.size() + 1), ".");
    if (random() % 2 == 0) text.insert(0, "-");
    double expected = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), expected);
    const std::optional<double> number = ParseNumber(text);
    ASSERT_EQ(number.has_value(), read.ec == std::errc()) << text;
    ASSERT_EQ(std::bit_cast<uint64_t>(number.value_or(0)), std::bit_cast<uint64_t>(expected))
        << text;
  }
}

// Writes down all that a parser tells it. It needs the step, and every key but `unneeded`.
class CsvTranscript final : public RecordSink {
 public:
  Key Intern(absl::string_view name) override {
    const Key::Need need = name == "step" ? Key::Need::kAlways : Key::Need::kKept;
    needed_.push_back(name != "unneeded");
    return {static_cast<int>(needed_.size()) - 1, needed_.back() ? need : Key::Need::kNever};
  }
  void Add(const Record& record) override {
    for (const Field& field : record.fields) {
      const double value = needed_[field.key_id] ? field.value : 0;
      absl::StrAppend(&text, field.key_id, "=", std::bit_cast<uint64_t>(value), " ");
    }
    absl::StrAppend(&text, record.scope, "\n");
  }
  void CountSkipped(int key_id) override { absl::StrAppend(&text, "skipped ", key_id, "\n"); }
  void Rewind(int64_t step) override { absl::StrAppend(&text, "rewind ", step, "\n"); }
  void Warn(int64_t line, std::string problem) override {
    absl::StrAppend(&text, line, ": ", problem, "\n");
  }

  std::string text;

 private:
  std::vector<bool> needed_;
};

std::string TranscriptOfCsv(const std::string& csv) {
  CsvTranscript transcript;
  NewCsvParser(transcript)->Parse(csv);
  return transcript.text;
}

// A quote sends a row the general way, and changes nothing else.
TEST(UsualRowsTest, ARowMeansTheSameWithItsFirstCellQuoted) {
  const std::vector<std::string> odd = {"",
                                        " ",
                                        "-",
                                        "NA",
                                        "None",
                                        "nan",
                                        "-inf",
                                        "1e-5",
                                        "1e999",
                                        "+2",
                                        " 3",
                                        "4 ",
                                        ".",
                                        "5.",
                                        "-.5",
                                        "1.234",
                                        "1,5",
                                        "1 000",
                                        "2024-01-02",
                                        "12abc",
                                        "7%",
                                        "val",
                                        "text",
                                        "\"8\"",
                                        "1.2.3",
                                        "tensor(0.5)",
                                        "[4]",
                                        "step",
                                        "\u22129",
                                        "0x10",
                                        "0.30000000000000004"};
  std::mt19937 random(2);
  for (int file = 0; file < 1500; ++file) {
    const std::string delimiter(1, ",,;\t"[random() % 4]);
    const std::vector<std::string> header = {"step", "loss", "unneeded", "", "split", "note"};
    std::string plain = absl::StrJoin(header, delimiter) + "\n";
    std::string quoted = plain;
    for (int row = 0; row < 8; ++row) {
      std::vector<std::string> cells = {file % 3 == 0 ? "1" : "0.25", "-3", "6", "train", "fine"};
      for (std::string& cell : cells) {
        if (random() % 6 == 0) cell = odd[random() % odd.size()];
      }
      if (random() % 20 == 0) cells.resize(4 + (random() % 3));
      const std::string rest = delimiter + absl::StrJoin(cells, delimiter) + "\n";
      absl::StrAppend(&plain, row, rest);
      absl::StrAppend(&quoted, "\"", row, "\"", rest);
    }
    const std::string expected = TranscriptOfCsv(quoted);
    ASSERT_NE(expected, "");
    ASSERT_EQ(TranscriptOfCsv(plain), expected) << plain;
  }
}

}  // namespace
}  // namespace seedbed::metrics
