// A work-stealing thread pool. The owner of the team is worker 0, and the helpers start on demand.
#include "base/team.hpp"

#include <cstdlib>
#include <new>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace geomot {
namespace {

using Clock = std::chrono::steady_clock;

// Multigrid runs loops of a few microseconds back to back, which is less than a wake-up takes.
constexpr auto kSpinTime = std::chrono::microseconds(500);
// Ctrl-C feels immediate, and the GIL is rarely taken.
constexpr auto kPollInterval = std::chrono::milliseconds(40);
// A job of so few tasks is not worth waking a thread for.
constexpr std::size_t kMaxSerialTasks = 2;

// Spins until `done()`, or until `keep_waiting()`, which is asked now and then, returns false.
template <class Done, class KeepWaiting>
void spin(Done done, KeepWaiting keep_waiting) {
  constexpr unsigned kSpinsPerYield = 4096;
  for (unsigned spins = 1; !done(); ++spins) {
    if (spins % kSpinsPerYield != 0) continue;
    if (!keep_waiting()) return;
    std::this_thread::yield();
  }
}

// glibc allocates a thread's exception state on first use, and ends the process if it cannot. That
// first use must therefore come before the `std::bad_alloc` that reports a lack of memory.
void allocate_exception_state() {
  [[maybe_unused]] volatile int count = std::uncaught_exceptions();
}

// Whether this thread can get far more than its exception state takes. It asks `malloc`, since even
// the non-throwing `new` throws inside.
bool has_spare_memory() {
  constexpr std::size_t kBytes = 64 * 1024;
  void* volatile probe = std::malloc(kBytes);
  const bool succeeded = probe != nullptr;
  std::free(probe);
  return succeeded;
}

}  // namespace

Team::Team(int workers, std::function<void()> interrupt)
    : size_(std::max(workers, 1)), interrupt_(std::move(interrupt)) {
  allocate_exception_state();
}

Team::~Team() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ++jobs_posted_;
  }
  wake_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Team::poll() {
  if (failed_.load(std::memory_order_relaxed)) throw std::runtime_error("another task failed");
  if (std::this_thread::get_id() != owner_ || Clock::now() - last_poll_ < kPollInterval) return;
  interrupt_();
  last_poll_ = Clock::now();
}

// Polls and does the work, unless a task has failed, and keeps the first exception.
template <class Work>
void Team::guarded(Work work) {
  if (failed_) return;
  try {
    poll();
    work();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failed_) failure_ = std::current_exception();
    failed_ = true;
  }
}

void Team::run(std::size_t tasks, const Job& job) {
  if (tasks <= kMaxSerialTasks || size_ == 1) {
    for (std::size_t task = 0; task < tasks; ++task) {
      poll();
      job(task, 0);
    }
    return;
  }
  const std::size_t workers = std::min<std::size_t>(size_, tasks);
  post(job, tasks, workers);
  // The helpers refer to `job`, so nothing may throw until all tasks are finished.
  start_helpers(workers - 1);
  run_tasks(0);
  const auto poll_and_wait = [&] {
    guarded([] {});
    return true;
  };
  spin([&] { return unfinished_ == 0; }, poll_and_wait);
  if (failed_.exchange(false)) std::rethrow_exception(failure_);
}

void Team::post(const Job& job, std::size_t tasks, std::size_t workers) {
  if (queues_.empty()) queues_ = std::vector<Queue>(size_);
  job_ = &job;
  unfinished_ = tasks;
  for (std::size_t worker = 0; worker < workers; ++worker) {
    Queue& queue = queues_[worker];
    queue.end = (worker + 1) * tasks / workers;
    queue.unclaimed = queue.end - worker * tasks / workers;
  }
  ++jobs_posted_;
  if (sleepers_ != 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
}

// If the system refuses a thread, or the memory for one, those that exist steal its tasks.
void Team::start_helpers(std::size_t count) {
  try {
    while (helpers_.size() < count && !refused_) {
      helpers_.emplace_back(&Team::helper_loop, this, static_cast<int>(helpers_.size()) + 1);
    }
  } catch (const std::system_error&) {
    refused_ = true;
  } catch (const std::bad_alloc&) {
    refused_ = true;
  }
}

void Team::run_tasks(int worker) {
  for (int offset = 0; offset < size_; ++offset) {
    Queue& queue = queues_[(worker + offset) % size_];
    std::size_t finished = 0;
    for (std::size_t left = queue.unclaimed; left != 0;) {
      if (!queue.unclaimed.compare_exchange_weak(left, left - 1)) continue;
      // A claimed task keeps its job open, so `job_` and `end` are safe to read.
      guarded([&] { (*job_)(queue.end - left, worker); });
      ++finished;
      --left;
    }
    if (finished != 0) unfinished_ -= finished;
  }
}

void Team::helper_loop(int worker) {
  if (!has_spare_memory()) return;
  allocate_exception_state();
  for (std::size_t seen = jobs_posted_; !closing_; seen = jobs_posted_) {
    run_tasks(worker);
    const auto has_new_job = [&] { return jobs_posted_ != seen; };
    const auto deadline = Clock::now() + kSpinTime;
    spin(has_new_job, [&] { return Clock::now() < deadline; });
    if (has_new_job()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, has_new_job);
    --sleepers_;
  }
}

}  // namespace geomot
