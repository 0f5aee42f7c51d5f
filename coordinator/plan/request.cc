#include "coordinator/plan/request.h"

#include <csignal>

#include "common/rundir/layout.h"

namespace seedbed::plan {

pb::RunSpec DefaultSettings() {
  pb::RunSpec spec;
  spec.set_format_version(kRunFormat);
  spec.mutable_placement()->set_nodes(1);
  spec.mutable_failure()->set_max_lost(3);
  spec.mutable_failure()->set_monitor_max_retries(3);
  spec.mutable_stop()->set_signal(SIGINT);
  spec.mutable_stop()->set_grace_ms(30'000);
  return spec;
}

}  // namespace seedbed::plan
