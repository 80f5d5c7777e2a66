#include "run.hpp"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

namespace unseen {

constexpr double kPollSeconds = 0.05;

Run::Run(Kernel kernel, int threads, double seconds, Poll poll)
    : kernel(kernel), threads(std::max(threads, 1)), seconds_(seconds), poll_(std::move(poll)) {}

double Run::seconds_left() const { return seconds_ - std::chrono::duration<double>(Clock::now() - start_).count(); }

void Run::for_each(std::size_t count, const Task& task) {
    if (seconds_left() <= 0) stopped_ = true;
    std::atomic<std::size_t> next{0}, done{0};
    const auto work = [&](int worker) {
        try {
            for (std::size_t i; !stopped() && (i = next++) < count; ++done) task(i, worker);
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
