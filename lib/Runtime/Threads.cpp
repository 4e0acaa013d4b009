// A context's own threads.
//
// Each thread is dealt a run of consecutive tasks, so that it mostly reads what
// it wrote in the kernel before. It takes from the front of its run, and then
// from the back of the others'. A job ends when its tasks have, so nothing ever
// waits for a thread that is asleep or has no CPU.

#include "Context.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace onnx_lite::runtime;

/// Long enough to bridge a serial kernel, or the gap between two calls.
static constexpr int64_t kSpinNanoseconds = 1'000'000;
/// Between two offers of the CPU to another thread: some microseconds.
static constexpr int kSpinsPerYield = 256;
/// Runs are counted in units of tasks, so that both ends fit one word.
static constexpr int64_t kMaxUnits = int64_t{1} << 24;

namespace {
struct alignas(ONNX_LITE_ALIGNMENT) Worker {
  /// The units that are left: the first in the low half, and the end above it.
  uint64_t run;
  Pool *pool;
  pthread_t thread;
  int32_t index;
};
} // namespace

/// It lies before the workers, in the half of kWorkerBytes that they leave.
struct alignas(ONNX_LITE_ALIGNMENT) onnx_lite::runtime::Pool {
  Worker *getWorkers() { return reinterpret_cast<Worker *>(this + 1); }

  /// A thread may read these only while it holds units that are not counted.
  Job job;
  int32_t unit;
  int32_t numWorkers, numStarted;
  uint32_t isStopping;
  alignas(ONNX_LITE_ALIGNMENT) int64_t unitsLeft;
  uint32_t numSleeping, wakeCount;
};
static_assert(sizeof(Pool) + 2 * sizeof(Worker) <= 2 * kWorkerBytes);

template <typename T>
static T load(const T &shared, int order = __ATOMIC_ACQUIRE) {
  return __atomic_load_n(&shared, order);
}

static bool isEmpty(uint64_t run) {
  return static_cast<uint32_t>(run) == run >> 32;
}

/// Runs what it can take from `owner`, and returns the number of units.
static int64_t drain(Worker &self, Worker &owner) {
  int64_t done = 0;
  uint64_t run = load(owner.run);
  while (!isEmpty(run)) {
    int64_t first = static_cast<uint32_t>(run), end = run >> 32;
    // Shares shrink, so that threads finish together.
    int64_t count = max<int64_t>((end - first) / 4, 1);
    bool isOwn = &self == &owner;
    uint64_t rest = isOwn ? run + count : run - (count << 32);
    if (!__atomic_compare_exchange_n(&owner.run, &run, rest, /*weak=*/true,
                                     __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
      continue;
    const Pool &pool = *self.pool;
    const Job &job = pool.job;
    first = isOwn ? first : end - count;
    job.run(first * pool.unit, min((first + count) * pool.unit, job.tasks),
            self.index);
    done += count;
    run = load(owner.run);
  }
  return done;
}

static void work(Worker &self) {
  Pool &pool = *self.pool;
  int64_t done = 0;
  for (int32_t step = 0; step < pool.numWorkers; ++step)
    done +=
        drain(self, pool.getWorkers()[(self.index + step) % pool.numWorkers]);
  if (done != 0)
    __atomic_fetch_sub(&pool.unitsLeft, done, __ATOMIC_RELEASE);
}

/// Whether `isDone` became true within a few microseconds.
static bool spin(auto isDone) {
  for (int i = 0; i < kSpinsPerYield; ++i) {
    if (isDone())
      return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __builtin_arm_isb(15);
#endif
  }
  sched_yield();
  return false;
}

static void wakeAll(Pool &pool) {
  __atomic_fetch_add(&pool.wakeCount, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &pool.wakeCount, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void waitForWork(Worker &self) {
  Pool &pool = *self.pool;
  auto isCalled = [&] {
    return !isEmpty(load(self.run, __ATOMIC_SEQ_CST)) ||
           load(pool.isStopping, __ATOMIC_SEQ_CST);
  };
  for (int64_t deadline = 0; !spin(isCalled);) {
    int64_t now = onnx_lite_now();
    deadline = deadline ? deadline : now + kSpinNanoseconds;
    if (now < deadline)
      continue;
    uint32_t count = load(pool.wakeCount, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&pool.numSleeping, 1, __ATOMIC_SEQ_CST);
    if (!isCalled())
      syscall(SYS_futex, &pool.wakeCount, FUTEX_WAIT_PRIVATE, count, nullptr);
    __atomic_fetch_sub(&pool.numSleeping, 1, __ATOMIC_SEQ_CST);
    deadline = 0;
  }
}

static void *serve(void *argument) {
  auto &self = *static_cast<Worker *>(argument);
  for (waitForWork(self); !load(self.pool->isStopping); waitForWork(self))
    work(self);
  return nullptr;
}

static void run(Pool &pool, const Job &job) {
  pool.job = job;
  pool.unit = static_cast<int32_t>((job.tasks - 1) / kMaxUnits + 1);
  int64_t units = pool.unit == 1 ? job.tasks : (job.tasks - 1) / pool.unit + 1;
  __atomic_store_n(&pool.unitsLeft, units, __ATOMIC_RELAXED);
  auto getStart = [&](int64_t index) -> uint64_t {
    return (units * index + pool.numWorkers - 1) / pool.numWorkers;
  };
  for (int32_t i = pool.numWorkers - 1; i >= 0; --i)
    __atomic_store_n(&pool.getWorkers()[i].run,
                     getStart(i) | getStart(i + 1) << 32, __ATOMIC_SEQ_CST);
  if (load(pool.numSleeping, __ATOMIC_SEQ_CST) != 0)
    wakeAll(pool);
  work(pool.getWorkers()[0]);
  while (!spin([&] { return load(pool.unitsLeft) == 0; })) {
  }
}

static Pool *start(Context &context, char *memory) {
  auto *pool = reinterpret_cast<Pool *>(memory);
  *pool = {.numWorkers = context.options.threads, .numStarted = 1};
  for (int32_t i = 0; i < pool->numWorkers; ++i)
    pool->getWorkers()[i] = {.pool = pool, .index = i};
  // The host's signals are for its own threads.
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  // The others take the share of a thread that the system refuses.
  for (; pool->numStarted < pool->numWorkers; ++pool->numStarted) {
    Worker &worker = pool->getWorkers()[pool->numStarted];
    if (pthread_create(&worker.thread, nullptr, serve, &worker) != 0)
      break;
  }
  pthread_sigmask(SIG_SETMASK, &old, nullptr);
  return pool;
}

static void stop(Pool &pool) {
  __atomic_store_n(&pool.isStopping, 1, __ATOMIC_SEQ_CST);
  wakeAll(pool);
  for (int32_t i = 1; i < pool.numStarted; ++i)
    pthread_join(pool.getWorkers()[i].thread, nullptr);
}

static int32_t countCpus() {
  cpu_set_t cpus[8];
  return sched_getaffinity(0, sizeof cpus, cpus) == 0
             ? CPU_COUNT_S(sizeof cpus, cpus)
             : 1;
}

extern "C" const Threading onnx_lite_threading{countCpus, start, run, stop};
