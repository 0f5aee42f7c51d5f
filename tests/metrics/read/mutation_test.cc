#include <random>

#include "absl/strings/escaping.h"
#include "tests/fuzz/reader_check.h"
#include "tests/metrics/expectations.h"

namespace seedbed::metrics {
namespace {

TEST(MutationTest, DamagedSamplesReadTheSameHoweverTheyArrive) {
  std::mt19937 random(1);
  const std::string spice("\"\\,;:={}[]\r\n.e-09K \xFF\0", 21);
  for (const auto& [format, sample] : std::vector<std::pair<std::string, std::string>>{
           {"json_lines", "diffusion_policy/resumed/logs.json.txt"},
           {"diffusion_policy", "diffusion_policy/resumed/logs.json.txt"},
           {"csv", "lightning/finished/metrics.csv"},
           {"tensorboard", "tensorboard/mixed/events.out.tfevents.1798166510.host.10086.2"},
           {"log_text", "huggingface/finished/stdout.txt"},
           {"json_document", "huggingface/finished/trainer_state.json"}}) {
    const std::string clean = ReadData("samples/" + sample);
    for (int round = 0; round < 100; ++round) {
      std::string bytes = clean;
      for (int edit = 0; edit <= round % 20; ++edit) {
        const size_t at = random() % bytes.size();
        const size_t removed = random() % 3;
        bytes.replace(at, removed, 1, spice[random() % spice.size()]);
      }
      ASSERT_EQ(CheckReader(format, bytes), "") << format << ": " << absl::CEscape(bytes);
    }
  }
}

}  // namespace
}  // namespace seedbed::metrics
