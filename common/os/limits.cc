#include "common/os/limits.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <shared_mutex>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/os/fd.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// What glibc gives a thread under `ulimit -s unlimited`.
constexpr size_t kLeanStackBytes = size_t{2} << 20;
constexpr size_t kHeapBytes = size_t{64} << 20;

std::optional<rlimit> users_descriptor_limit;
int exit_status_at_limit = 0;
std::terminate_handler former_terminate = nullptr;

rlimit LimitOf(int resource) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit;
}

[[noreturn]] void ExitAtLimit(absl::string_view message) {
  WriteAll(STDERR_FILENO, message, "").IgnoreError();
  _exit(exit_status_at_limit);
}

void OnOutOfMemory() {
  ExitAtLimit("seedbed: out of memory; raise 'ulimit -v' if it is set, or use a larger machine\n");
}

void OnTerminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again) {
      ExitAtLimit("seedbed: cannot start a thread; raise 'ulimit -u' or 'ulimit -v'\n");
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the former handler describes it.
  }
  former_terminate();
}

int ThreadsFor(Footprint footprint) {
  // gRPC keeps a pool of this size in each process.
  const int pool = static_cast<int>(std::clamp<int64_t>(sysconf(_SC_NPROCESSORS_CONF), 2, 32));
  const int client = pool + 12;
  const int daemon = pool + 26;
  if (footprint == Footprint::kEmbeddedRun) return client + daemon + 6;
  return footprint == Footprint::kClient ? client : daemon;
}

// A client holds 10 beyond its standard streams. A daemon or a host holds 16, and one for each
// task.
int DescriptorsFor(Footprint footprint) { return footprint == Footprint::kClient ? 16 : 28; }

// The lowest of `ulimit -u` and the pids.max of this process's control groups.
uint64_t ThreadLimit() {
  uint64_t limit = LimitOf(RLIMIT_NPROC).rlim_cur;
  const std::string groups = ReadFile("/proc/self/cgroup").value_or("");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    // ID:CONTROLLER:PATH, where version 2 names no controller.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "pids")) continue;
    for (std::string group = fields[2];; group = DirName(group)) {
      const std::string path = absl::StrCat("/sys/fs/cgroup/", fields[1], group, "/pids.max");
      if (uint64_t most = 0; absl::SimpleAtoi(ReadFile(path).value_or(""), &most)) {
        limit = std::min(limit, most);
      }
      if (group == DirName(group)) break;
    }
  }
  return limit;
}

// Whether that many more would fit even if all the machine's threads counted against the limit.
bool ThreadsSurelyFit(int wanted) {
  // "0.20 0.18 0.12 1/80 11206" has 80.
  const std::vector<std::string> load =
      absl::StrSplit(ReadFile("/proc/loadavg").value_or(""), absl::ByAnyChar(" /"));
  uint64_t all = 0;
  return load.size() > 4 && absl::SimpleAtoi(load[4], &all) && all + wanted < ThreadLimit();
}

// How many of `wanted` threads could exist at once.
int TryThreads(int wanted) {
  if (ThreadsSurelyFit(wanted)) return wanted;  // The trial takes milliseconds.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, size_t{128} << 10);
  std::shared_mutex gate;
  const auto pass = [](void* shut) -> void* {
    const std::shared_lock passing(*static_cast<std::shared_mutex*>(shut));
    return nullptr;
  };
  std::vector<pthread_t> threads;
  gate.lock();
  for (pthread_t thread = {};
       std::ssize(threads) < wanted && pthread_create(&thread, &small, pass, &gate) == 0;) {
    threads.push_back(thread);
  }
  gate.unlock();
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  pthread_attr_destroy(&small);
  return static_cast<int>(threads.size());
}

int TryDescriptors(int wanted) {
  std::vector<Fd> held;
  while (std::ssize(held) < wanted) {
    Fd next(eventfd(0, EFD_CLOEXEC));
    if (!next) break;
    held.push_back(std::move(next));
  }
  return static_cast<int>(held.size());
}

bool TryAddressSpace(size_t bytes) {
  void* const block = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return block != MAP_FAILED && munmap(block, bytes) == 0;
}

}  // namespace

void EconomizeAddressSpace() {
  if (LimitOf(RLIMIT_AS).rlim_cur == RLIM_INFINITY) return;
  // Each further arena reserves 64 MiB.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  pthread_attr_t lean;
  pthread_attr_init(&lean);
  pthread_attr_setstacksize(&lean, kLeanStackBytes);
  pthread_setattr_default_np(&lean);
  pthread_attr_destroy(&lean);
}

void ExitWhenLimitsAreHit(int status) {
  exit_status_at_limit = status;
  std::set_new_handler(OnOutOfMemory);
  former_terminate = std::set_terminate(OnTerminate);
}

void RaiseDescriptorLimit() {
  rlimit limit = LimitOf(RLIMIT_NOFILE);
  if (!users_descriptor_limit) users_descriptor_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void RestoreDescriptorLimit() {
  if (users_descriptor_limit) setrlimit(RLIMIT_NOFILE, &*users_descriptor_limit);
}

absl::Status CheckHeadroom(Footprint footprint) {
  const int threads = ThreadsFor(footprint);
  if (const size_t bytes = (threads * kLeanStackBytes) + kHeapBytes; !TryAddressSpace(bytes)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "too little address space: seedbed needs another ", bytes >> 20,
        " MiB; raise 'ulimit -v' to at least ", (LimitOf(RLIMIT_AS).rlim_cur + bytes) >> 10));
  }
  const int descriptors = DescriptorsFor(footprint);
  if (const int left = TryDescriptors(descriptors); left < descriptors) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "too few open files: seedbed needs ", descriptors, ", and could open ", left,
        "; raise 'ulimit -n' to at least ", LimitOf(RLIMIT_NOFILE).rlim_cur + descriptors - left));
  }
  if (const int left = TryThreads(threads); left < threads) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "too few threads: seedbed needs ", threads, ", and could start ", left,
        "; raise 'ulimit -u' or the container's pids limit, or end other processes of yours"));
  }
  return absl::OkStatus();
}

}  // namespace seedbed
