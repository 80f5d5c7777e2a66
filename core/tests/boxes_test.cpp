// Boxes, distances, levels and pairs without a group against their definitions, on every kernel.
#include "scoring/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "check.hpp"
#include "coding/levels.hpp"
#include "scoring/box_counts.hpp"
#include "scoring/neighbours.hpp"
#include "scoring/rare_pair.hpp"

namespace {

using namespace unseen;

constexpr int kColumns = 4, kLevels = 6, kGroups = 5;

struct Sample {
    std::size_t rows;
    std::vector<std::uint8_t> cells;
    std::vector<std::int32_t> groups;

    Sample(std::size_t rows, std::mt19937& random) : rows(rows), cells(rows * kColumns), groups(rows) {
        for (std::size_t i = 0; i < cells.size(); ++i)  // The second column mostly follows the first.
            cells[i] = i / rows == 1 && random() % 9 ? cells[i - rows] : random() % kLevels;
        for (auto& group : groups) group = random() % kGroups;
    }
    int at(std::size_t row, int column) const { return cells[column * rows + row]; }
    std::int64_t count(int without, auto passes) const {
        std::int64_t count = 0;
        for (std::size_t row = 0; row < rows; ++row) count += groups[row] != without && passes(row);
        return count;
    }
};

void test_boxes(const Sample& sample, std::int32_t group, std::mt19937& random, Run& run) {
    std::vector<Window> windows;
    std::vector<std::uint8_t> levels, widths;
    std::vector<Around> around(kColumns * kBoxLevels);
    for (int column = 0; column < kColumns; ++column) {
        const int level = levels.emplace_back(random() % (kLevels + 1));
        Around& own = around[column * kBoxLevels + level];
        for (int w = 0; w < kWidths; ++w)
            windows.push_back(own.windows[w] = {std::uint8_t(std::max(level - w, 0)), std::uint8_t(level + w + 1)});
        widths.push_back(own.widths = random() % (kWidths + 1));
    }
    const auto count = [&](std::array<Step, 3> steps) {
        return sample.count(group, [&](std::size_t row) {
            return std::ranges::all_of(steps, [&](Step step) {
                if (step.column < 0) return true;
                const Window window = windows[step.column * kWidths + step.width];
                return window.first <= sample.at(row, step.column) && sample.at(row, step.column) < window.last;
            });
        });
    };
    std::vector<std::int32_t> pairs;
    double greatest = 1;
    std::int64_t fewest = count({});
    for (int a = 0; a < kColumns; ++a)
        for (int b = a + 1; b < kColumns; ++b) {
            pairs.insert(pairs.end(), {a, b});
            if (widths[a] && widths[b]) fewest = std::min(fewest, count({Step{a, 0}, Step{b, 0}}));
            for (Step x{a, 0}; x.width < widths[a]; ++x.width)
                for (Step y{b, 0}; y.width < widths[b]; ++y.width) {
                    const double expected = double(count({x}) * count({y})) / std::max<double>(count({}), 1);
                    greatest = std::max(greatest, expected / (count({x, y}) + 1));
                }
        }
    const Boxes boxes(sample.cells, around, sample.groups, pairs);
    const Centres centres{1, levels.data(), &group};
    const Box pair = boxes.rarest_pairs(centres, 1, run)[0], box = boxes.sparsest(centres, run)[0];
    check(std::abs(std::max(1.0, pair.expected / (pair.count + 1)) - greatest) < 1e-9, "the pair is the rarest");
    const auto repeated = [](const auto& values) {  // A long batch is first tried on grids.
        std::decay_t<decltype(values)> copies;
        for (int i = 0; i < 50; ++i) copies.insert(copies.end(), values.begin(), values.end());
        return copies;
    };
    const Box among_many =
        boxes.rarest_pairs({50, repeated(levels).data(), repeated(std::vector{group}).data()}, 1, run)[49];
    check(among_many.count == pair.count && among_many.expected == pair.expected, "the batch does not matter");
    check(pair.steps[0].column < 0 || pair.count == count(pair.steps), "the pair's count is right");
    check(box.steps[0].column < 0 || box.count == count(box.steps), "the box's count is right");
    const std::int64_t narrowest = widths[0] && widths[1] ? count({Step{0, 0}, Step{1, 0}}) : 0;
    check(boxes.narrowest(centres, pairs.data(), run)[0].count == narrowest, "the narrowest pair's count is right");
    check(box.count <= fewest, "no pair has fewer rows than the box");
}

void test_box_count(const Sample& sample, std::int32_t group, std::mt19937& random, Run& run) {
    std::vector<std::int32_t> cells;
    for (const int level : sample.cells) cells.push_back(level + kMissingLevel);
    std::vector<Axis> axes;
    std::vector<Stretch> windows;
    for (int column = 0, size = 1 + random() % kMostWindows; column < size; ++column) {
        const bool is_ordered = random() % 2;
        axes.push_back({&cells[column * sample.rows], kLevels - 1, is_ordered, is_ordered});
        const int first = static_cast<int>(random() % kLevels) + kMissingLevel;
        windows.push_back({column, first, first + 1});
    }
    const BoxCount box = count_boxes(axes, sample.groups, windows, windows.size(), {&group, 1}, run)[0];
    const auto count = [&](std::span<const Stretch> some) {
        return sample.count(group, [&](std::size_t row) {
            return std::ranges::all_of(some, [&](Stretch each) {
                return each.first <= axes[each.axis].cells[row] && axes[each.axis].cells[row] < each.last;
            });
        });
    };
    std::vector<Stretch> wider(box.windows.begin(), box.windows.begin() + windows.size());
    check(box.rows == count(windows) && box.rows == count(wider), "a wider box takes in no row");
    wider[box.other_axis] = {box.other_axis, kMissingLevel, kLevels};
    check(box.other_rows == count(wider) - box.rows, "the other rows are those that one window keeps out");
    for (const auto [first, last, rows] : box.commonest) {
        wider[box.other_axis] = {box.other_axis, first, last};
        check(!rows || rows == count(wider), "the commonest levels have their rows");
    }
}

void test_distance(const Sample& sample, std::int32_t group, Run& run) {
    const std::int16_t cells[kColumns]{2, -kFarthest, 5, 0}, caps[kColumns]{2, kGreatestCap, 9, 0};
    const std::uint8_t stretches[kColumns]{0, 255, 32, 0};
    std::vector<double> all;
    for (std::size_t row = 0; row < sample.rows; ++row) {
        double sum = 0;
        for (int c = 0; c < kColumns; ++c)
            sum +=
                std::pow(std::min<int>(std::abs(cells[c] - sample.at(row, c)) * (32 + stretches[c]) / 32, caps[c]), 2);
        if (sample.groups[row] != group) all.push_back(std::sqrt(sum));
    }
    std::ranges::sort(all);
    double total = 0, weights = 0;
    for (int k = 0; k < std::min<int>(Neighbours::kNearest, all.size()); ++k)
        total += all[k] / (k + 1), weights += 1.0 / (k + 1);
    std::vector<std::int16_t> rows;
    for (std::size_t row = 0; row < sample.rows; ++row)
        for (int c = 0; c < kColumns; ++c) rows.push_back(sample.at(row, c));
    const Neighbours neighbours({rows, sample.groups, kColumns}, caps);
    const double found = neighbours.distances({1, cells, caps, stretches, &group}, sample.rows, run)[0];
    check(std::abs(found - (weights ? total / weights : 0)) < 1e-9, "the distance is that to the nearest rows");
}

void test_pairs_without_a_group(const Sample& sample, Run& run) {
    std::vector<Code> codes;
    std::vector<std::int64_t> without;
    for (std::size_t row = 0; row < sample.rows; ++row) {
        for (int column = 0; column < kColumns; ++column) codes.push_back(sample.at(row, column));
        without.push_back(static_cast<std::int64_t>(row));
    }
    Index index(sample.rows, std::vector<Code>(kColumns, kLevels));
    index.fill(run.kernel, 0, sample.rows, codes.data());
    RarePairs pairs(index);
    const Groups groups(sample.groups, kGroups);
    const auto found = pairs.find({sample.rows, codes.data(), without.data(), nullptr, nullptr, &groups}, 0, 0, run);
    for (std::size_t own = 0; own < sample.rows; ++own) {
        const RarePair pair = found[own];
        const auto holds = [&](std::size_t row) {
            return sample.at(row, pair.first.column) == pair.first.code &&
                   sample.at(row, pair.second.column) == pair.second.code;
        };
        check(pair.seen == sample.count(sample.groups[own], holds), "a pair is counted without the row's group");
    }
}

void test_levels() {
    std::vector<double> numbers{-INFINITY, NAN, INFINITY}, cuts;
    for (int half = -2; half < 2 * kNoLevel; ++half) numbers.push_back(half / 2.0);
    for (; cuts.size() < kNoLevel; cuts.push_back(cuts.size())) {
        const std::vector<std::uint8_t> levels = levels_of(numbers, cuts);
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            const auto below = std::ranges::count_if(cuts, [&](double cut) { return cut < numbers[i]; });
            check(levels[i] == (std::isnan(numbers[i]) ? kNoLevel : below), "a level ends at its cut");
        }
    }
    const Total lowest = totals_of(levels_of(numbers, std::array{0.0}), numbers, 2)[0];
    check(lowest.count == 3 && lowest.sum == -0.75, "a level's total has its finite numbers alone");
}

}  // namespace

int main() {
    std::mt19937 random(0);
    for (const auto& name : kernel_names())
        for (const std::size_t rows : {1, 2, 9, 63, 64, 65, 513, 700}) {
            Run run(kernel_named(name), 1 + static_cast<int>(rows % 3));
            const Sample sample(rows, random);
            for (std::int32_t trial = 0; trial < 30; ++trial) {
                test_boxes(sample, trial % (kGroups + 1), random, run);
                test_box_count(sample, trial % (kGroups + 1), random, run);
                test_distance(sample, trial % (kGroups + 1), run);
            }
            test_pairs_without_a_group(sample, run);
        }
    test_levels();
}
