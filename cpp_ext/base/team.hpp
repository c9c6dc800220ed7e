// The one gateway to threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/buffer.hpp"

namespace geomot {

// Threads that live for one call from Python, so a fork or a second Python thread shares nothing
// with it. Results must depend on the task's number only, never on which worker ran it.
//
// The calling thread is one of the workers, so a team of one starts no thread. A thread that cannot
// start leaves its tasks to the others, and an exception on any thread reaches the caller.
class Team {
 public:
  // `interrupt` runs now and then on the constructing thread, and may throw to stop the work.
  Team(int workers, std::function<void()> interrupt);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Calls `body(task, worker)` for each task, and rethrows the first exception.
  template <class Body>
  void for_each(std::size_t tasks, const Body& body) {
    run(tasks, std::cref(body));
  }

  // Calls `body(begin, end)` on consecutive ranges of `grain` items.
  template <class Body>
  void for_ranges(std::size_t items, std::size_t grain, const Body& body) {
    for_each((items + grain - 1) / grain, [&](std::size_t task, int) {
      body(task * grain, std::min(items, (task + 1) * grain));
    });
  }

  // Throws if the work should stop. A task that may run long calls this as it goes.
  void poll();

  // Polls once in `interval` steps of a loop, so that reading the clock costs little beside them.
  void poll_every(std::size_t interval, std::size_t step) {
    if (step % interval == interval - 1) poll();
  }

 private:
  using Job = std::function<void(std::size_t, int)>;

  // Each worker starts on its own run of tasks, so that from one loop to the next it finds the
  // same data in its cache, and then steals from the others'.
  struct alignas(kCacheLine) Queue {
    std::atomic<std::size_t> unclaimed = 0;
    std::size_t end = 0;
  };

  void run(std::size_t tasks, const Job& job);
  void post(const Job& job, std::size_t tasks, std::size_t workers);
  void start_helpers(std::size_t count);
  void run_tasks(int worker);
  void helper_loop(int worker);
  template <class Work>
  void guarded(Work work);

  int size_;
  std::function<void()> interrupt_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::vector<std::thread> helpers_;
  bool refused_ = false;  // The system has no more threads to give.

  const Job* job_ = nullptr;
  std::vector<Queue> queues_;
  alignas(kCacheLine) std::atomic<std::size_t> unfinished_ = 0;
  alignas(kCacheLine) std::atomic<std::size_t> jobs_posted_ = 0;
  alignas(kCacheLine) std::atomic<bool> failed_ = false;
  std::atomic<bool> closing_ = false;
  std::atomic<int> sleepers_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
};

// Scratch space for each worker of a team, made when that worker first asks for it.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Team& team) : items_(team.size()) {}

  template <class... Arguments>
  T& get(int worker, const Arguments&... arguments) {
    if (!items_[worker]) items_[worker] = std::make_unique<T>(arguments...);
    return *items_[worker];
  }

 private:
  std::vector<std::unique_ptr<T>> items_;
};

}  // namespace geomot
