// One call into the core: its kernel, its threads, and the flag that stops them.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

#include "search/kernel.hpp"

namespace unseen {

class Run {
  public:
    // Called on the caller's thread about 20 times a second, with the number of tasks done. It may throw to abandon
    // the run, which is how Ctrl-C arrives.
    using Poll = std::function<void(std::size_t done)>;
    // `worker` is below `threads`, and no two running tasks share one.
    using Task = std::function<void(std::size_t task, int worker)>;

    explicit Run(Kernel kernel, int threads = 1, double seconds = std::numeric_limits<double>::infinity(),
                 Poll poll = {});

    const Kernel kernel;
    const int threads;

    // True once the time is up or the run is abandoned. Searches read it often: it costs one load.
    bool stopped() const { return stopped_.load(std::memory_order_relaxed); }

    // The most steps that are better done on the caller's thread than by `for_each`: starting a thread costs as much
    // as dozens of easy rows. They take too short a time to miss a signal. A lone thread may take more, since no other
    // would share them. Under a time limit there are none, since the caller's thread must watch the clock.
    std::int64_t steps_without_thread() const {
        if (seconds_ < std::numeric_limits<double>::infinity()) return 0;
        return threads == 1 ? 20'000'000 : 1'000'000;
    }

    // Hands tasks 0..count-1 to the threads one at a time, so that a hard task holds up no other. Tasks that are
    // `alike` go several at a time, since handing one over costs as much as a light task. Tasks that have not begun
    // when the run stops are skipped. Rethrows the first exception, after all threads have ended.
    enum class Tasks { uneven, alike };
    void for_each(std::size_t count, const Task& task, Tasks tasks = Tasks::uneven);

  private:
    using Clock = std::chrono::steady_clock;
    double seconds_left() const;

    const Clock::time_point start_ = Clock::now();
    Clock::time_point polled_ = start_;
    const double seconds_;
    const Poll poll_;
    std::atomic<bool> stopped_{false};
};

}  // namespace unseen
