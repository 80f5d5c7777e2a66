#include "scoring/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace unseen {
namespace {

constexpr std::size_t kLeaf = 2 * kTile;  // A part of no more rows is not halved.
constexpr std::size_t kTrials = 64;       // Pairs of rows that show in which column a part differs most.
constexpr std::size_t kLanes = 8;         // Columns of a box that are measured at once.

template <class Mask>
bool any_of(const Mask& mask) {
    std::uint64_t words[sizeof mask / 8], any = 0;
    std::memcpy(words, &mask, sizeof mask);
    for (const std::uint64_t word : words) any |= word;
    return any;
}

}  // namespace

// Puts the reference's rows in the order of the tree.
class Neighbours::Halving {
  public:
    Halving(const Coordinates& reference, std::span<const std::int16_t> caps)
        : order(reference.groups.size()),
          reference_(reference),
          caps_(caps),
          cells_(order.size()),
          upper_(order.size()) {
        std::iota(order.begin(), order.end(), 0);
    }

    // Gives where the upper half begins, which is at a whole leaf. Each half keeps its rows in their order.
    std::uint32_t halve(const Node& node) {
        const auto rows = std::span(order).subspan(node.first, node.last - node.first);
        const std::size_t half = (rows.size() + kLeaf - 1) / kLeaf / 2 * kLeaf;
        const int column = most_varied(rows);
        for (std::size_t i = 0; i < rows.size(); ++i) cells_[i] = reference_.row(rows[i])[column];
        const auto [least, greatest] = std::ranges::minmax(std::span(cells_).first(rows.size()));
        counts_.assign(greatest - least + 1, 0);
        for (std::size_t i = 0; i < rows.size(); ++i) ++counts_[cells_[i] - least];
        std::size_t ties = half;  // How many rows at the median are yet to go to the lower half.
        int median = least;
        for (; counts_[median - least] < ties; ++median) ties -= counts_[median - least];
        std::size_t lower = 0, upper = 0;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const bool is_tie = (cells_[i] == median) & (ties > 0), is_lower = (cells_[i] < median) | is_tie;
            rows[lower] = upper_[upper] = rows[i];
            ties -= is_tie, lower += is_lower, upper += !is_lower;
        }
        std::copy_n(upper_.begin(), upper, rows.begin() + half);
        return node.first + static_cast<std::uint32_t>(half);
    }

    std::vector<std::uint32_t> order;

  private:
    int most_varied(std::span<const std::uint32_t> rows) const {
        std::vector<std::int32_t> spreads(caps_.size());
        for (std::size_t trial = 0, half = rows.size() / 2; trial < kTrials; ++trial) {
            const std::size_t at = trial * half / kTrials;
            const std::int16_t *const a = reference_.row(rows[at]), *const b = reference_.row(rows[at + half]);
            for (std::size_t c = 0; c < spreads.size(); ++c) {
                const int apart = std::min<int>(std::abs(a[c] - b[c]), caps_[c]);
                spreads[c] += apart * apart;
            }
        }
        return static_cast<int>(std::ranges::max_element(spreads) - spreads.begin());
    }

    const Coordinates& reference_;
    const std::span<const std::int16_t> caps_;
    std::vector<std::int16_t> cells_;
    std::vector<std::uint32_t> upper_, counts_;
};

Neighbours::Neighbours(const Coordinates& reference, std::span<const std::int16_t> caps)
    : stride_((reference.columns + kLanes - 1) / kLanes * kLanes),
      nodes_{{0, static_cast<std::uint32_t>(reference.groups.size())}} {
    Halving halving(reference, caps);
    // Depth first, so that a node's rows are still in the cache when its halves are halved.
    for (std::vector<std::size_t> waiting{0}; !waiting.empty();) {
        const std::size_t at = waiting.back();
        const Node node = nodes_[at];
        waiting.pop_back();
        if (node.last - node.first <= kLeaf) continue;
        const std::uint32_t middle = halving.halve(node);
        nodes_[at].halves = static_cast<std::uint32_t>(nodes_.size());
        waiting.insert(waiting.end(), {nodes_.size() + 1, nodes_.size()});
        nodes_.insert(nodes_.end(), {{node.first, middle}, {middle, node.last}});
    }
    tiles_ = Tiles(reference, halving.order);

    boxes_.resize(nodes_.size() * 2 * stride_);
    for (std::size_t at = nodes_.size(); at--;) {
        Node& node = nodes_[at];
        std::int16_t *const least = &boxes_[at * 2 * stride_], *const greatest = least + stride_;
        std::fill_n(least, columns(), kFarthest), std::fill_n(greatest, columns(), -kFarthest);
        const auto widen = [&](const std::int16_t* low, const std::int16_t* high, std::int32_t group, bool is_first) {
            for (int c = 0; c < reference.columns; ++c)
                least[c] = std::min(least[c], low[c]), greatest[c] = std::max(greatest[c], high[c]);
            node.group = is_first || node.group == group ? group : kMixed;
        };
        for (std::size_t half = node.halves; node.halves && half < node.halves + 2; ++half)
            widen(&boxes_[half * 2 * stride_], &boxes_[(half * 2 + 1) * stride_], nodes_[half].group,
                  half == node.halves);
        for (std::size_t row = node.first; !node.halves && row < node.last; ++row) {
            const std::int16_t* const cells = reference.row(halving.order[row]);
            widen(cells, cells, tiles_.groups[row], row == node.first);
        }
    }
}

// One row's way through the tree. A thread reuses it from row to row.
class Neighbours::Search {
  public:
    explicit Search(const Neighbours& tree) : tree_(tree), point_(tree.tiles_), row_(3 * tree.stride_) {}

    template <int Bytes>
    double distance(const Points& points, std::size_t row, std::size_t most_rows) {
        load(points, row);
        for (std::size_t met = 0; !waiting_.empty() && (met < most_rows || nearest_.back() == kNoSum);) {
            std::ranges::pop_heap(waiting_, std::greater{});
            Key next = waiting_.back();
            waiting_.pop_back();
            if (!may_be_nearer(next)) break;
            while (may_be_nearer(next) && node_of(next).halves) next = nearer_half(node_of(next));
            if (!may_be_nearer(next)) continue;
            const Node& leaf = node_of(next);
            for (std::size_t first = leaf.first; first < leaf.last; first += kTile) meet<Bytes>(first);
            met += leaf.last - leaf.first;
        }
        double total = 0, weights = 0;
        for (int k = 0; k < kNearest && nearest_[k] != kNoSum; ++k) {
            total += std::sqrt(static_cast<double>(nearest_[k])) / (k + 1);
            weights += 1.0 / (k + 1);
        }
        return weights ? total / weights : 0;
    }

  private:
    using Key = std::uint64_t;  // The squared distance to a node's box, and below it the node's position.

    void load(const Points& points, std::size_t row) {
        const std::size_t columns = tree_.columns(), first = row * columns;
        point_.load(points, row);
        std::copy_n(points.cells + first, columns, row_.begin());
        std::copy_n(points.caps + first, columns, row_.begin() + tree_.stride_);
        std::copy_n(points.stretches + first, columns, row_.begin() + 2 * tree_.stride_);
        group_ = points.groups[row];
        nearest_.fill(kNoSum);
        waiting_.assign(1, 0);
    }

    const Node& node_of(Key key) const { return tree_.nodes_[static_cast<std::uint32_t>(key)]; }
    bool may_be_nearer(Key key) const { return key >> 32 < nearest_.back(); }

    // The other half waits.
    Key nearer_half(const Node& node) {
        const Key lower = key_of(node.halves), upper = key_of(node.halves + 1);
        if (may_be_nearer(std::max(lower, upper))) {
            waiting_.push_back(std::max(lower, upper));
            std::ranges::push_heap(waiting_, std::greater{});
        }
        return std::min(lower, upper);
    }

    Key key_of(std::uint32_t node) const {
        if (tree_.nodes_[node].group == group_) return Key{kNoSum} << 32 | node;
        using Cells = Vectors<2 * kLanes>::Cells;
        const std::size_t vectors = tree_.stride_ / kLanes;
        const Cells* const box = reinterpret_cast<const Cells*>(tree_.boxes_.data()) + node * 2 * vectors;
        const Cells* const row = reinterpret_cast<const Cells*>(row_.data());
        Vectors<2 * kLanes>::Sums sums{};
        for (std::size_t v = 0; v < vectors; ++v) {
            const Cells below = box[v] - row[v], above = row[v] - box[vectors + v];
            Cells apart = below > above ? below : above;
            apart = apart > 0 ? apart : 0;
            Point::stretch_and_cap(apart, row[2 * vectors + v], row[vectors + v]);
            add_squares(sums, apart);
        }
        return Key{sums[0] + sums[1] + sums[2] + sums[3]} << 32 | node;
    }

    // `first` is the tile's first row.
    template <int Bytes>
    void meet(std::size_t first) {
        Point::TileSums<Bytes> vectors;
        point_.measure<Bytes>(first, vectors);
        auto least = vectors[0];
#pragma GCC unroll 16
        for (const auto& each : vectors) least = each < least ? each : least;
        if (!any_of(least < nearest_.back())) return;
        std::uint32_t sums[kTile];
        std::memcpy(sums, vectors.data(), sizeof sums);
        const std::int32_t* const groups = &tree_.tiles_.groups[first];
        const auto rows = static_cast<int>(std::min(kTile, tree_.tiles_.groups.size() - first));
        for (int i = 0; i < rows; ++i) sums[i] |= groups[i] == group_ ? kNoSum : 0;
        std::fill(sums + rows, sums + kTile, kNoSum);
        // The nearest of each eighth of the tile are so many rows, and none that is farther than them all is needed.
        std::array<std::uint32_t, kNearest> eighths;
        eighths.fill(kNoSum);
        for (std::size_t i = 0; i < kTile; i += kNearest)
            for (int k = 0; k < kNearest; ++k) eighths[k] = std::min(eighths[k], sums[i + k]);
        const std::uint32_t most = std::min(std::ranges::max(eighths), nearest_.back() - 1);
        Part nearer[kTile / 32];
        mark(kTile, nearer, [&](int i) { return sums[i] <= most; });
        typedef std::uint32_t Nearest __attribute__((vector_size(sizeof nearest_)));
        Nearest kept;
        std::memcpy(&kept, nearest_.data(), sizeof kept);
        for (Word rest = nearer[0] | Word{nearer[1]} << 32; rest; rest &= rest - 1) {
            // An insertion with no branch to mispredict.
            const Nearest sum = Nearest{} + sums[std::countr_zero(rest)];
            const Nearest before{0, kept[0], kept[1], kept[2], kept[3], kept[4], kept[5], kept[6]};
            const Nearest least = before > sum ? before : sum;
            kept = kept < least ? kept : least;
        }
        std::memcpy(nearest_.data(), &kept, sizeof kept);
    }

    const Neighbours& tree_;
    Point point_;
    Aligned<std::int16_t> row_;  // The cells, caps and stretches, each padded like a box.
    std::int32_t group_ = 0;
    std::array<std::uint32_t, kNearest> nearest_{};
    std::vector<Key> waiting_;  // A heap, with the nearest box on top.
};

std::vector<double> Neighbours::distances(const Points& points, std::size_t most_rows, Run& run) const {
    return for_each_point(points, run, [&]<class K>(K, std::size_t first, std::span<double> found) {
        Search search(*this);
        for (std::size_t i = 0; i < found.size(); ++i)
            found[i] = search.distance<K::vector_bytes>(points, first + i, most_rows);
    });
}

}  // namespace unseen
