// The flags that say which cluster to talk to, and where a new run goes.
#pragma once

#include "cli/client/options.h"
#include "cli/flags/flags.h"

namespace seedbed {

// What a command needs that asks a cluster something, and can answer in JSON.
struct QueryOptions {
  ClientOptions client;
  bool json = false;
};

// --access and --address.
FlagTable AccessFlags(ClientOptions* options);
// Those and --local, for commands that can do without a cluster.
FlagTable ConnectionFlags(ClientOptions* options);
// Those, this machine's size, and Slurm's flags.
FlagTable PoolFlags(PoolOptions* options);

}  // namespace seedbed
