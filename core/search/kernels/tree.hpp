// The search tree over witnesses of a given size. Included by each kernel: see prelude.hpp.
//
// A witness must take an item from every row's difference set. So a node picks one set that is still unmet and tries
// each of its items, banning an item once it has been tried: every witness is then reached in one way only.
//
// Few rows matter, and mostly the nearest. The tree therefore works on a short list of rows. A branch that fails on
// the list fails on the whole reference; a branch that succeeds is checked against the index, and the rows that
// refute it join the list. Each level filters its parent's list only as far as it needs to.

#include "ending.hpp"

// How many sets a node looks at, by the number of items left to choose: each choice meets about half of them.
constexpr std::size_t window_for(int left) { return left <= 1 ? 16 : left <= 3 ? kBlock : 128; }
constexpr std::size_t kOrderWindow = 32;  // Sets that decide the order of branches. The nearest matter most.
constexpr std::size_t kFilterStep = 128;  // Sets of the parent filtered at a time.
constexpr std::size_t kRefutingRows = 8;
// In a reference of so few words, a check against the index costs a tenth of listing the rows that refute it. So the
// first checks of a row list none, and a small tree never does.
constexpr std::size_t kFewWords = 64;
constexpr int kBareChecks = 64;

enum class Walk { exhausted, ended, cut };

template <int Parts>
class Tree {
  public:
    Tree(Query& query, const Run& run, std::size_t min_count) : query_(query), run_(run), min_count_(min_count) {}

    // Begins on the query's row, with an empty list. Every witness will start with the `forced` items.
    void reset(std::span<const int> forced) {
        parts_ = parts_for(query_.size());
        chosen_.assign(forced.begin(), forced.end());
        root().sets.clear(parts());
        query_.forget_taken();
        checks_ = 0;
    }

    int parts() const { return Parts ? Parts : parts_; }
    const Sets<Parts>& sets() const { return levels_.front().sets; }

    // Adds the nearest rows that are not yet on the list.
    void add_nearest(std::size_t count) {
        append(query_.take_nearest(count));
        work += 2 * query_.words();
    }

    // Visits the witnesses that add at most `left` of the `allowed` items, until `work` passes `limit`. It reaches
    // each minimal one once, and some that are not minimal. Unless `stoppable`, it ignores the run's stop flag.
    Walk walk(int left, std::span<const Part> allowed, Visitor& visitor, std::int64_t limit, bool stoppable = true) {
        size_for(root());
        std::copy_n(allowed.begin(), parts(), root().allowed.begin());
        visitor_ = &visitor, limit_ = limit, stoppable_ = stoppable, outcome_ = Walk::exhausted;
        descend(root(), left);
        return outcome_;
    }

    std::int64_t work = 0;

  private:
    using Pair = typename Ending<Parts>::Pair;

    struct Level {
        Sets<Parts> sets;  // The sets that no chosen item meets, among the parent's first `scanned`.
        std::size_t scanned = 0;
        int item = 0;  // The item chosen on the way here.
        Set<Parts> allowed{}, candidates{}, used{};
        std::vector<std::uint64_t> order;
        Level *parent = nullptr, *child = nullptr;
    };

    Level& root() { return levels_.front(); }

    void size_for(Level& level) const {
        if constexpr (Parts == 0)
            for (auto* set : {&level.allowed, &level.candidates, &level.used}) set->resize(parts());
    }

    // Returns true when the walk is over.
    bool descend(Level& level, int left) {
        if (spend(16 + 4 * parts())) return true;
        const std::size_t window = window_for(left);
        if (!fill(level, window * min_count_) && level.sets.size() < min_count_) {
            if (left == 0 && least_share(query_.product(chosen_)) > 1) return false;
            if (!refute()) return visit();
            fill(level, window * min_count_);
        }
        if (left == 0) return false;
        work += visitor_->ban(chosen_, left, level.allowed.data());
        if (!find_candidates(level, left, window)) return false;
        if (min_count_ == 1 && (left == 2 || left == 3)) return finish(level, left);

        order_candidates(level, left);
        for (const std::uint64_t key : level.order) {
            const int item = static_cast<int>(key & 0xFFFFFFFF);
            clear_bit(level.allowed.data(), item);
            if (branch(level, item, left)) return true;
        }
        return false;
    }

    bool branch(Level& level, int item, int left) {
        chosen_.push_back(item);
        const bool over = descend(enter(level, item), left - 1);
        chosen_.pop_back();
        return over;
    }

    // Chooses the last two or three items. Like `descend`, this and the next two return true when the walk is over.
    bool finish(Level& level, int left) {
        Ending<Parts>& ending = endings_[left - 2];
        ending.start(level.sets, level.allowed, query_.size());
        work += 32 * parts();
        if (left == 2) ending.add_pairs(ending.kNoItem, level.allowed);
        for (int p = 0; left == 3 && p < parts(); ++p)
            for (Part rest = level.candidates[p]; rest; rest &= rest - 1) {
                const int item = 32 * p + std::countr_zero(rest);
                clear_bit(level.allowed.data(), item);
                work += 8 + 8 * parts();
                if (!ending.add_pairs(item, level.allowed) && branch(level, item, left)) return true;
                if (ending.is_full() && try_pairs(level, ending)) return true;
            }
        return try_pairs(level, ending);
    }

    bool try_pairs(Level& level, Ending<Parts>& ending) {
        const double product = query_.product(chosen_);
        const ShareBound bound{query_.rounded_shares(), least_share(product)};
        if (bound.least > 0 ? sift<true>(level, ending, bound) : sift<false>(level, ending, bound)) return true;
        const std::size_t before = chosen_.size();
        for (std::size_t i = 0; i < ending.pairs(); ++i) {
            const Pair pair = ending.pair(i);
            if (query_.clash(pair.first, pair.second)) continue;
            if (pair.first != ending.kNoItem) chosen_.push_back(pair.first);
            chosen_.push_back(pair.second);
            const float least_third = least_share(product * query_.share(pair.first) * query_.share(pair.second));
            const bool over = spend(64 + ending.items() / 2) || complete(level, ending, pair, least_third);
            chosen_.resize(before);
            if (over) return true;
        }
        ending.clear_pairs();
        return false;
    }

    // Rules out pairs on twice as many sets each time, while there are enough of both.
    template <bool Bounded, std::size_t Blocks = 1>
    bool sift(Level& level, Ending<Parts>& ending, ShareBound bound) {
        while (ending.turned() < Blocks * kBlock && turn_more(level, ending)) continue;
        if (ending.blocks() <= Blocks / 2) return false;
        if (spend(ending.pairs() * Blocks * (32 + ending.items()) / 32)) return true;
        ending.template keep_completed<Blocks, Bounded>(bound);
        if constexpr (Blocks < Ending<Parts>::kMostBlocks)
            if (ending.pairs() > Blocks / 2) return sift<Bounded, 2 * Blocks>(level, ending, bound);
        return false;
    }

    // Visits the pair, which has been chosen, or else each triple that holds it and that no earlier branch has.
    // `least` is the least share of a third item.
    [[gnu::noinline]] bool complete(Level& level, Ending<Parts>& ending, Pair pair, float least) {
        if (least > 1) return false;
        if (ending.meet(pair, ending.kNoItem, 0) && is_witness(level, ending, pair, ending.kNoItem)) return visit();
        const std::size_t tried = std::min(ending.turned(), ending.kFirstBlocks * kBlock);
        const Set<Parts>& thirds = ending.thirds(pair, {query_.rounded_shares(), least});
        for (int p = 0; p < parts(); ++p) {
            const Part earlier = (level.candidates[p] & up_to(pair.first, p)) |
                                 (level.sets.part(p)[pair.branch] & up_to(pair.second, p));
            for (Part rest = thirds[p] & ~earlier; rest; rest &= rest - 1) {
                const int third = 32 * p + std::countr_zero(rest);
                if (spend(8)) return true;
                if (tried < ending.turned() && !ending.meet(pair, third, tried)) continue;
                if (query_.clash(pair.first, third) || query_.clash(pair.second, third)) continue;
                chosen_.push_back(third);
                const bool over = is_witness(level, ending, pair, third) && visit();
                chosen_.pop_back();
                if (over) return true;
            }
        }
        return false;
    }

    // One part of the set of the items up to this one.
    static Part up_to(int item, int part) {
        return static_cast<Part>((Word{1} << std::clamp(item + 1 - 32 * part, 0, 32)) - 1);
    }

    // Whether the chosen items, which end in these, are a witness. They meet the sets that are turned.
    bool is_witness(Level& level, Ending<Parts>& ending, Pair pair, int third) {
        if (query_.words() <= kFewWords && checks_ < kBareChecks) {
            ++checks_;
            work += 16 + chosen_.size() * query_.words() / kLineWords;
            return !query_.any_holds<sizeof(Lanes)>(chosen_);
        }
        for (std::size_t from = ending.turned(); turn_more(level, ending); from = ending.turned())
            if (!ending.meet(pair, third, from)) return false;
        if (!refute()) return true;
        while (turn_more(level, ending)) continue;
        return false;
    }

    // Returns false if all the level's sets are turned.
    bool turn_more(Level& level, Ending<Parts>& ending) {
        fill(level, (ending.turned() / kBlock + 1) * kBlock);
        if (level.sets.size() == ending.turned()) return false;
        ending.turn_more();
        work += 24 * parts();
        return true;
    }

    // What the shares of the other items of a wanted witness multiply to, at least, beside some with this product.
    // Above 1 there is no such witness. It leaves room for the rounding of floats.
    float least_share(double product) const {
        const double least = visitor_->least_product;
        return least > 0 ? static_cast<float>(std::min(least / product * 0.99999, 2.0)) : 0;
    }

    bool spend(std::int64_t steps) {
        work += steps;
        return (work > limit_ || (run_.stopped() && stoppable_)) && end(Walk::cut);
    }

    bool visit() { return visitor_->visit(chosen_) && end(Walk::ended); }

    bool end(Walk outcome) {
        outcome_ = outcome;
        return true;
    }

    Level& enter(Level& level, int item) {
        if (!level.child) [[unlikely]] {
            level.child = &levels_.emplace_back();
            level.child->parent = &level;
        }
        Level& child = *level.child;
        size_for(child);
        child.sets.clear(parts());
        child.scanned = 0, child.item = item, child.allowed = level.allowed;
        for (const auto [first, last] : query_.choices())  // An unknown cell takes one value only.
            if (first <= item && item < last)
                for (int other = first; other < last; ++other) clear_bit(child.allowed.data(), other);
        return child;
    }

    // Filters until the level has `wanted` sets, and says whether there were enough.
    bool fill(Level& level, std::size_t wanted) {
        while (level.sets.size() < wanted) {
            if (!level.parent) return false;
            const Sets<Parts>& above = level.parent->sets;
            if (level.scanned == above.size()) fill_more(*level.parent);
            if (level.scanned == above.size()) return false;
            const std::size_t last = std::min<std::size_t>(level.scanned + kFilterStep, above.size());
            level.sets.append_unmet(above, level.scanned, last, level.item);
            work += (last - level.scanned + 15) / 16 * parts();
            level.scanned = last;
        }
        return true;
    }

    [[gnu::noinline]] void fill_more(Level& level) { fill(level, level.sets.size() + kFilterStep); }

    // The chosen items are a witness on the list. Returns true if the whole reference says otherwise.
    bool refute() {
        const auto [matching, lines] = query_.list_matching(chosen_, kRefutingRows + min_count_ - 1);
        work += 16 + chosen_.size() * lines;
        if (matching < min_count_) return false;
        append(query_.take_listed());
        return true;
    }

    void append(std::size_t taken) {
        root().sets.append(query_, taken);
        work += 64 + 4 * taken * parts();
    }

    // Finds items of which every witness below this level has one. Returns false if there is no such witness.
    bool find_candidates(Level& level, int left, std::size_t window) {
        if (min_count_ > 1) return find_candidates_among_several(level, left);
        if (left == 1) return find_last_items(level);
        const auto [smallest, size] = level.sets.smallest(window, level.allowed);
        if (size == 0) return false;
        for (int p = 0; p < parts(); ++p) level.candidates[p] = level.allowed[p] & level.sets.part(p)[smallest];
        if (left <= 3) return true;
        int allowed = 0;
        for (int p = 0; p < parts(); ++p) allowed += std::popcount(level.allowed[p]);
        if (size * (left + std::int64_t{1}) > allowed) return true;  // No room for that many disjoint sets.
        level.used = level.candidates;
        work += (left + level.sets.size() / kPadding) * parts();
        return !level.sets.packs_more_than(left, level.used, level.allowed);
    }

    // Of any min_count rows one has to go, and the last item must see to that for each such group of them.
    bool find_candidates_among_several(Level& level, int left) {
        const std::size_t rows = left == 1 ? level.sets.size() : min_count_;
        for (int p = 0; p < parts(); ++p) {
            const Part* const sets = level.sets.part(p);
            level.candidates[p] = level.allowed[p];
            for (std::size_t i = 0; level.candidates[p] && i + min_count_ <= rows; i += min_count_)
                level.candidates[p] &= std::accumulate(sets + i, sets + i + min_count_, Part{0}, std::bit_or{});
        }
        work += rows * parts();
        return true;
    }

    // The last item must be in every set.
    bool find_last_items(Level& level) {
        level.candidates = level.allowed;
        std::size_t tested = 0;
        do {
            work += 8 * parts();
            if (!level.sets.keep_common(std::exchange(tested, level.sets.size()), level.candidates)) return false;
        } while (fill(level, tested + 1));
        return true;
    }

    // Items that meet the most sets go first: they are the likeliest to succeed, and banning them prunes the most.
    void order_candidates(Level& level, int left) {
        level.order.clear();
        for_each_bit(level.candidates.data(), parts(), [&](int item) {
            const std::uint64_t unmet = left > 3 ? level.sets.count_unmet(kOrderWindow, item) : 0;
            level.order.push_back(unmet << 32 | item);
        });
        if (left > 3) std::sort(level.order.begin(), level.order.end());
        work += 16 * level.order.size();
    }

    Query& query_;
    const Run& run_;
    const std::size_t min_count_;
    int parts_ = Parts;
    std::array<Ending<Parts>, 2> endings_;  // With two items left, and with three.
    std::deque<Level> levels_{1};           // A deque, since levels point at each other.
    std::vector<int> chosen_;
    int checks_ = 0;
    Visitor* visitor_ = nullptr;
    std::int64_t limit_ = 0;
    bool stoppable_ = true;
    Walk outcome_ = Walk::exhausted;
};
