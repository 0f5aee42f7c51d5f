// The process that looks after one attempt, from its first check to its exit record.
#pragma once

#include "common/os/fd.h"

namespace seedbed {

// A keeper's whole life, in a fresh child of the fork server. It reads KeeperOrders from `socket`
// and answers with AttemptReports. With a `listener` it outlives its worker, and serves whichever
// connects there. Without, it stops its task when the socket closes, and until then takes one
// attempt after another, which spares a short one the cost of a fork. It stays for as long as it
// has a result that can be neither written nor handed over.
// No process of the attempt is left by the time that its end is reported.
[[noreturn]] void RunKeeper(Fd socket, Fd listener);

}  // namespace seedbed
