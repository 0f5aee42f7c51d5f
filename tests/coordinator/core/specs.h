// Specs and machines for tests that drive the scheduler directly.
#pragma once

#include <string>

#include "common/run/roster.h"

namespace seedbed {

struct Sweep {
  std::string id = "r";
  // Seeds 0 to N-1.
  int seeds = 3;
  int64_t cpu_millis = 1000;
  int64_t gpu_millis = 0;
  int variants = 1;
  bool monitor = false;
};

inline pb::RunSpec MakeSpec(const Sweep& sweep) {
  pb::RunSpec spec;
  spec.set_id(sweep.id);
  spec.set_dir("/runs/" + sweep.id);
  spec.mutable_failure()->set_max_lost(3);
  for (int at = 0; at < sweep.variants; ++at) {
    pb::Variant& variant = *spec.add_variants();
    if (sweep.variants > 1)
      variant.set_name(at < 3 ? std::string(1, "xyz"[at]) : "v" + std::to_string(at));
    variant.mutable_train()->add_args("train");
    variant.mutable_resources()->set_cpu_millis(sweep.cpu_millis);
    variant.mutable_resources()->set_gpu_millis(sweep.gpu_millis);
    if (sweep.monitor) variant.mutable_monitor()->add_args("monitor");
  }
  pb::Batch& batch = *spec.add_batches();
  for (int seed = 0; seed < sweep.seeds; ++seed) batch.add_seeds(seed);
  return spec;
}

inline pb::Machine MakeMachine(const std::string& name, int cpus, int gpus) {
  pb::Machine machine;
  machine.set_name(name);
  machine.set_address(name + ".lab");
  machine.set_cpu_millis(int64_t{1000} * cpus);
  for (int gpu = 0; gpu < gpus; ++gpu) machine.add_gpus()->set_name(std::to_string(gpu));
  return machine;
}

}  // namespace seedbed
