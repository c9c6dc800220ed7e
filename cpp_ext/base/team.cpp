#include "base/team.hpp"

#include <stdexcept>
#include <system_error>
#include <utility>

namespace geomot {
namespace {

using Clock = std::chrono::steady_clock;

// Multigrid runs loops of a few microseconds back to back, which is less than a wake-up takes.
constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr auto kPollInterval = std::chrono::milliseconds(40);

// Spins until `done()`, and now and then calls `go_on()` and gives way to other threads.
template <class Done, class GoOn>
void spin(Done done, GoOn go_on) {
  for (unsigned turn = 1; !done(); ++turn) {
    if (turn % 4096 != 0) continue;
    if (!go_on()) return;
    std::this_thread::yield();
  }
}

}  // namespace

Team::Team(int workers, std::function<void()> interrupt)
    : size_(std::max(workers, 1)), interrupt_(std::move(interrupt)), shares_(size_) {}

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

void Team::run(std::size_t tasks, const Job& job) {
  if (tasks <= 2 || size_ == 1) {
    for (std::size_t task = 0; task < tasks; ++task) {
      poll();
      job(task, 0);
    }
    return;
  }
  const std::size_t workers = std::min<std::size_t>(size_, tasks);
  job_ = &job;
  unfinished_ = tasks;
  for (std::size_t w = 0; w < workers; ++w) {
    shares_[w].end = (w + 1) * tasks / workers;
    shares_[w].unclaimed = shares_[w].end - w * tasks / workers;
  }
  ++jobs_posted_;
  if (sleepers_ != 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  hire(workers - 1);
  drain(0);
  spin([&] { return unfinished_ == 0; },
       [&] {
         guarded([] {});
         return true;
       });
  if (failed_.exchange(false)) std::rethrow_exception(failure_);
}

void Team::hire(std::size_t helpers) {
  try {
    while (helpers_.size() < helpers) {
      helpers_.emplace_back(&Team::serve, this, static_cast<int>(helpers_.size()) + 1);
    }
  } catch (const std::system_error&) {
    // The system has no more threads to give. Those that exist do the work.
  }
}

void Team::drain(int worker) {
  for (int offset = 0; offset < size_; ++offset) {
    Share& share = shares_[(worker + offset) % size_];
    std::size_t finished = 0;
    for (std::size_t left = share.unclaimed; left != 0;) {
      if (!share.unclaimed.compare_exchange_weak(left, left - 1)) continue;
      // A claimed task keeps its job open, so `job_` and `end` are safe to read.
      guarded([&] { (*job_)(share.end - left, worker); });
      ++finished;
      --left;
    }
    if (finished != 0) unfinished_ -= finished;
  }
}

void Team::serve(int worker) {
  for (std::size_t seen = jobs_posted_; !closing_; seen = jobs_posted_) {
    drain(worker);
    const auto called = [&] { return jobs_posted_ != seen; };
    const auto bedtime = Clock::now() + kSpinTime;
    spin(called, [&] { return Clock::now() < bedtime; });
    if (called()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, called);
    --sleepers_;
  }
}

}  // namespace geomot
