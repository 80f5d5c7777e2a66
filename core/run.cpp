#include "run.hpp"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

namespace unseen {

constexpr double kPollSeconds = 0.05;
constexpr std::size_t kTurns = 64;  // That a thread has at tasks that are alike.

Run::Run(Kernel kernel, int threads, double seconds, Poll poll)
    : kernel(kernel), threads(std::max(threads, 1)), seconds_(seconds), poll_(std::move(poll)) {}

double Run::seconds_left() const { return seconds_ - std::chrono::duration<double>(Clock::now() - start_).count(); }

void Run::for_each(std::size_t count, const Task& task, Tasks tasks) {
    if (seconds_left() <= 0) stopped_ = true;
    std::atomic<std::size_t> next{0}, done{0};
    const std::size_t step = tasks == Tasks::alike ? count / (kTurns * threads) + 1 : 1;
    const auto work = [&](int worker) {
        try {
            for (std::size_t first, i; !stopped() && (first = next.fetch_add(step)) < count; done += i - first)
                for (i = first; i < std::min(first + step, count) && !stopped(); ++i) task(i, worker);
        } catch (...) {
            stopped_ = true;
            throw;
        }
    };
    // The caller's thread only watches the clock and polls, since signals reach no other thread.
    std::vector<std::future<void>> workers;  // Destroying one waits for its thread.
    try {
        for (int worker = 0; worker < threads && std::cmp_less(worker, count); ++worker)
            workers.push_back(std::async(std::launch::async, work, worker));
        for (auto& worker : workers) {
            for (bool ended = false; !ended;) {
                const std::chrono::duration<double> wait(std::clamp(seconds_left(), 0.001, kPollSeconds));
                ended = worker.wait_for(wait) == std::future_status::ready;
                if (seconds_left() <= 0) stopped_ = true;
                if (poll_ && Clock::now() - polled_ >= std::chrono::duration<double>(kPollSeconds)) {
                    polled_ = Clock::now();
                    poll_(done);
                }
            }
            worker.get();
        }
    } catch (...) {
        stopped_ = true;
        throw;
    }
}

}  // namespace unseen
