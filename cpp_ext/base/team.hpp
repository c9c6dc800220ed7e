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

namespace geomot {

// Threads that live for one call from Python, so a fork or a second Python thread shares nothing
// with it. Results must depend on the task's number only, never on which worker ran it.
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

 private:
  using Job = std::function<void(std::size_t, int)>;

  // Each worker starts on its own run of tasks, so that from one loop to the next it finds the
  // same data in its cache, and then helps with the others'.
  struct alignas(64) Share {
    std::atomic<std::size_t> unclaimed = 0;
    std::size_t end = 0;
  };

  void run(std::size_t tasks, const Job& job);
  void hire(std::size_t helpers);
  void drain(int worker);
  void serve(int worker);
  template <class Work>
  void guarded(Work work);

  int size_;
  std::function<void()> interrupt_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::vector<std::thread> helpers_;

  const Job* job_ = nullptr;
  std::vector<Share> shares_;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;
  alignas(64) std::atomic<std::size_t> jobs_posted_ = 0;
  alignas(64) std::atomic<bool> failed_ = false;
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
