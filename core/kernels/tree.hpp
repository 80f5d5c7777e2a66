// The search tree over witnesses of a given size. Included by each kernel: see prelude.hpp.
//
// A witness must take an item from every row's difference set. So a node picks one set that is still unmet and tries
// each of its items, banning an item once it has been tried: every witness is then reached in one way only.
//
// Few rows matter, and mostly the nearest. The tree therefore works on a short list of rows. A branch that fails on
// the list fails on the whole reference; a branch that succeeds is checked against the index, and the rows that
// refute it join the list. Each level filters its parent's list only as far as it needs to.

#include "sets.hpp"

// How many sets a node looks at, by the number of items left to choose: each choice meets about half of them.
constexpr std::size_t window_for(int left) { return left <= 2 ? 16 : left == 3 ? 64 : 128; }
constexpr std::size_t kFilterStep = 64;  // Sets of the parent filtered at a time.
constexpr std::size_t kRefutingRows = 8, kMostPairWindow = 512;

enum class Walk { exhausted, ended, cut };

template <int Parts>
class Tree {
  public:
    Tree(Query& query, const Run& run, std::size_t min_count) : query_(query), run_(run), min_count_(min_count) {}

    // Begins on the query's row, with an empty list. Every witness will start with the `forced` items.
    void reset(std::span<const int> forced) {
        constexpr int group = Sets<Parts>::kGroup;
        parts_ = (parts_for(query_.size()) + group - 1) / group * group;
        chosen_.assign(forced.begin(), forced.end());
        root().sets.clear(parts());
        query_.forget_taken();
        pair_window_ = window_for(2);
    }

    int parts() const { return Parts ? Parts : parts_; }
    const Sets<Parts>& sets() const { return levels_.front().sets; }

    // Adds the nearest rows that are not yet on the list.
    void add_nearest(std::size_t count) {
        query_.select({});
        take(count);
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
        work += 16 + 4 * parts();
        if (work > limit_ || (run_.stopped() && stoppable_)) return end(Walk::cut);
        const std::size_t window = window_for(left);
        if (!fill(level, window * min_count_) && level.sets.size() < min_count_) {
            if (!refute()) return visitor_->visit(chosen_) && end(Walk::ended);
            fill(level, window * min_count_);
        }
        if (left == 0) return false;
        work += visitor_->ban(chosen_, left, level.allowed.data());
        if (!find_candidates(level, left, window)) return false;

        order_candidates(level, left, window);
        for (const std::uint64_t key : level.order) {
            const int item = static_cast<int>(key & 0xFFFFFFFF);
            clear_bit(level.allowed.data(), item);
            chosen_.push_back(item);
            const bool over = descend(enter(level, item), left - 1);
            chosen_.pop_back();
            if (over) return true;
        }
        return false;
    }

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
            level.scanned = last;
            work += 4 * parts();
        }
        return true;
    }

    [[gnu::noinline]] void fill_more(Level& level) { fill(level, level.sets.size() + kFilterStep); }

    // The chosen items are a witness on the list. Returns true if the whole reference says otherwise. The longer
    // the reference, the dearer this check, and the more rows it is worth bringing back.
    bool refute() {
        work += 16 + chosen_.size() * query_.words() / kLineWords;
        if (query_.select(chosen_) < min_count_) return false;
        take(std::max(kRefutingRows, query_.words() / 128) + min_count_ - 1);
        return true;
    }

    void take(std::size_t count) {
        const auto sets = query_.take_nearest(count, parts());
        root().sets.append(sets);
        work += 64 + 2 * query_.words() + 4 * sets.size();
    }

    // Finds items of which every witness below this level has one. Returns false if there is no such witness.
    bool find_candidates(Level& level, int left, std::size_t window) {
        if (min_count_ > 1) return find_candidates_among_several(level, left);
        if (left == 1) return find_last_items(level);
        const auto [smallest, size] = level.sets.smallest(left == 2 ? 32 : window, level.allowed);
        if (size == 0) return false;
        for (int p = 0; p < parts(); ++p) level.candidates[p] = level.allowed[p] & level.sets.part(p)[smallest];
        if (left == 2) return keep_partnered(level, size);
        if (size * (left + std::int64_t{1}) > query_.size()) return true;  // No room for that many disjoint sets.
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

    // How many sets it takes to rule out all pairs depends on the table, so each node starts from what the last needed.
    bool keep_partnered(Level& level, int candidates) {
        fill(level, pair_window_);
        for (std::size_t tested = 0; tested < level.sets.size(); fill(level, std::min(2 * tested, kMostPairWindow))) {
            const bool again = std::exchange(tested, level.sets.size());
            work += (candidates / 16 + 1 + parts() / 4) * parts() * std::min<std::size_t>(tested, 128) / 2;
            if (level.sets.keep_partnered(level.candidates, level.allowed)) continue;
            pair_window_ = again ? (pair_window_ + tested) / 2 : pair_window_ - pair_window_ / 16;
            return false;
        }
        return true;
    }

    // Items that meet the most sets go first: they are the likeliest to succeed, and banning them prunes the most.
    void order_candidates(Level& level, int left, std::size_t window) {
        level.order.clear();
        for_each_bit(level.candidates.data(), parts(), [&](int item) {
            const std::uint64_t unmet = left > 3 ? level.sets.count_unmet(window, item) : 0;
            level.order.push_back(unmet << 32 | item);
        });
        if (left > 3) std::sort(level.order.begin(), level.order.end());
        work += 16 * level.order.size();
    }

    Query& query_;
    const Run& run_;
    const std::size_t min_count_;
    int parts_ = Parts;
    std::size_t pair_window_ = 0;
    std::deque<Level> levels_{1};  // A deque, since levels point at each other.
    std::vector<int> chosen_;
    Visitor* visitor_ = nullptr;
    std::int64_t limit_ = 0;
    bool stoppable_ = true;
    Walk outcome_ = Walk::exhausted;
};
