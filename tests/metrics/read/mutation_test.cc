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
           {"json_lines", "samples/diffusion_policy/resumed/logs.json.txt"},
           {"diffusion_policy", "samples/diffusion_policy/resumed/logs.json.txt"},
           {"csv", "samples/lightning/finished/metrics.csv"},
           {"tensorboard", "samples/tensorboard/mixed/events.out.tfevents.1798166510.host.10086.2"},
           {"log_text", "samples/huggingface/finished/stdout.txt"},
           {"log_text", "kinds/sb3-stdout/stdout.txt"},
           {"log_text", "kinds/bar-separated-log/log.txt"},
           {"log_text", "kinds/fairseq-json/hydra_train.log"},
           {"json_lines", "kinds/detr-coco-list/log.txt"},
           {"json_lines", "kinds/mmengine/20260101_120000/vis_data/scalars.json"},
           {"json_document", "kinds/sacred-info/sacred/1/info.json"},
           {"episode_logs", "kinds/monitor-per-env/0.monitor.csv"},
           {"mlflow", "kinds/mlflow/mlruns/0/0123456789abcdef0123456789abcdef/metrics/loss"},
           {"numpy", "kinds/sb3-evaluations/evaluations.npz"},
           {"numpy", "kinds/td3-npy/results/returns.npy"},
           {"json_document", "samples/huggingface/finished/trainer_state.json"}}) {
    const std::string clean = ReadData(sample);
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
