// A list of difference sets, and the vector loops over it. Included by each kernel: see prelude.hpp.
//
// The list is stored part by part, so one vector holds the same 32 items of several sets. After the last set come
// sets that hold every item. Any item meets those, so they change no result and no loop needs a remainder.
// Every function returns the same on each kernel, whatever its number of lanes.

constexpr int kLanes = sizeof(Lanes) / sizeof(Part);
constexpr std::size_t kPadding = 16;  // The most lanes of any kernel.

inline Lanes load(const Part* from) {
    Lanes v;
    std::memcpy(&v, from, sizeof v);
    return v;
}

inline Lanes lane_numbers() {
    static constexpr Part numbers[kPadding] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

// A set of items in `Parts` parts, or in any number of them if that is 0.
template <int Parts>
using Set = std::conditional_t<Parts == 0, std::vector<Part>, std::array<Part, Parts>>;

// Writes the numbers of the items in some parts, counted from the first, and returns how many there are.
// `out` needs room for 32 per part.
inline int list_items(const Part* set, int parts, Part* out) {
    int count = 0;
    for (int first = 0; first < 32 * parts; first += kLanes) {
        const unsigned held = set[first / 32] >> first % 32 & ((1u << kLanes) - 1);
        store_kept(out + count, lane_numbers() + static_cast<Part>(first), held);
        count += count_lanes(held);
    }
    return count;
}

template <int Parts>
class Sets {
  public:
    // `keep_partnered` holds this many parts in registers. A width given at run time is a multiple of it.
    static constexpr int kGroup = Parts ? Parts : 3;

    int parts() const { return Parts ? Parts : parts_; }
    std::size_t size() const { return size_; }
    const Part* part(int p) const { return data_.data() + p * stride_; }

    void clear(int parts) {
        if (parts != parts_) parts_ = parts, stride_ = 0;
        size_ = 0;
    }

    // Appends sets that are stored one after another.
    void append(std::span<const Part> sets) {
        const std::size_t count = sets.size() / parts();
        reserve(count);
        for (int p = 0; p < parts(); ++p)
            for (std::size_t i = 0; i < count; ++i) writable(p)[size_ + i] = sets[i * parts() + p];
        grow_to(size_ + count);
    }

    // Appends those of `from`'s sets first..last-1 that lack the item. The range is a multiple of kPadding long, or
    // ends the list.
    void append_unmet(const Sets& from, std::size_t first, std::size_t last, int item) {
        reserve(last - first);
        const Part bit = Part{1} << item % 32;
        const Part* const in = from.part(0);
        Part* const out = writable(0);
        const std::size_t in_stride = from.stride_, out_stride = stride_, tested = item / 32 * in_stride;
        const int parts = this->parts();
        std::size_t size = size_;
        for (std::size_t i = first; i < last; i += kLanes) {
            const unsigned keep = zero_lanes(load(in + tested + i) & bit);
            for (int p = 0; p < parts; ++p) store_kept(out + p * out_stride + size, load(in + p * in_stride + i), keep);
            size += count_lanes(keep);
        }
        grow_to(size);
    }

    // Of the first `window` sets, at most 256, the first with the fewest allowed items, and how many it has.
    std::pair<std::size_t, int> smallest(std::size_t window, const Set<Parts>& allowed) const {
        Lanes least = ~Lanes{};
        for (std::size_t i = 0; i < std::min(window, size_); i += kLanes) {
            Lanes items{};
            for (int p = 0; p < parts(); ++p) items += count_bits(load(part(p) + i) & allowed[p]);
            const Lanes key = items << 8 | (lane_numbers() + static_cast<Part>(i));
            least = key < least ? key : least;
        }
        const Part key = least_lane(least);
        return {key & 255, key >> 8};
    }

    // How many of the first `window` sets lack the item.
    int count_unmet(std::size_t window, int item) const {
        const Part *const sets = part(item / 32), bit = Part{1} << item % 32;
        int count = 0;
        for (std::size_t i = 0; i < std::min(window, size_); i += kLanes)
            count += count_lanes(zero_lanes(load(sets + i) & bit));
        return count;
    }

    // Keeps the items that are in every set from `first` on, and says whether any is left.
    bool keep_common(std::size_t first, Set<Parts>& items) const {
        Part any = 0;
        for (int p = 0; p < parts(); ++p) {
            if (!items[p]) continue;
            Lanes common = ~Lanes{};
            for (std::size_t i = first; i < size_; i += kLanes) common &= load(part(p) + i);
            Part lanes[kLanes];
            std::memcpy(lanes, &common, sizeof lanes);
            for (const Part lane : lanes) items[p] &= lane;
            any |= items[p];
        }
        return any;
    }

    // Sets that share no allowed item need an item each. Starting from one whose items are in `used`, which must not
    // be empty, picks such sets greedily, and says whether it finds more than `most`.
    bool packs_more_than(int most, Set<Parts>& used, const Set<Parts>& allowed) const {
        int packed = 1;
        for (std::size_t i = 0; i < size_;) {
            Lanes shared{};
            for (int p = 0; p < parts(); ++p) shared |= load(part(p) + i) & used[p];
            const unsigned free = zero_lanes(shared);
            if (!free) {
                i += kLanes;
                continue;
            }
            if (++packed > most) return true;
            i += std::countr_zero(free);
            for (int p = 0; p < parts(); ++p) used[p] |= part(p)[i] & allowed[p];
            ++i;
        }
        return false;
    }

    // Keeps the candidates that meet every set together with one allowed partner, and says whether any is left.
    //
    // This settles the last two levels of the search, where nearly all its nodes are. Each lane follows one candidate
    // and holds the items that could still be its partner: those in every set that the candidate misses. A lane
    // empties after a few dozen sets, with no branch on any of them.
    bool keep_partnered(Set<Parts>& candidates, const Set<Parts>& allowed) const {
        bool any = false;
        for (int home = 0; home < parts(); home += kGroup) {
            Part items[32 * kGroup + kPadding];
            const int count = list_items(&candidates[home], kGroup, items);
            std::fill_n(&candidates[home], kGroup, 0);
            for (int first = 0; first < count; first += kLanes) {
                const auto live = lane_numbers() < static_cast<Part>(count - first);
                const Lanes item = load(items + first);
                Lanes bits[kGroup], partnered{};
                for (Part p = 0; p < kGroup; ++p) bits[p] = item / 32 == p ? (Lanes{} + 1) << item % 32 : Lanes{};
                for (int other = 0; other < parts(); other += kGroup)
                    partnered |= partners(Lanes(live), bits, home, &allowed[other], other);
                for (unsigned rest = zero_lanes(partnered) ^ kAllLanes; rest; rest &= rest - 1) {
                    set_bit(&candidates[home], items[first + std::countr_zero(rest)]);
                    any = true;
                }
            }
        }
        return any;
    }

  private:
    static constexpr unsigned kAllLanes = (1u << kLanes) - 1;

    // Non-zero in each live lane whose candidate, marked by `bits` in the parts from `home`, has a partner in the
    // parts from `other`.
    Lanes partners(Lanes live, const Lanes* bits, int home, const Part* allowed, int other) const {
        const Part *const own = part(Parts ? 0 : home), *const others = part(Parts ? 0 : other);
        Lanes possible[kGroup], any = live;
        for (int p = 0; p < kGroup; ++p) possible[p] = live & allowed[p];
        for (std::size_t first = 0; first < size_ && zero_lanes(any) != kAllLanes; first += 8) {
#pragma GCC unroll 8
            for (std::size_t i = first; i < first + 8; ++i) {
                Lanes met{};
                for (int p = 0; p < kGroup; ++p) met |= bits[p] & own[p * stride_ + i];
                for (int p = 0; p < kGroup; ++p)
                    possible[p] = restrict_unmet(possible[p], others[p * stride_ + i], met);
            }
            any = Lanes{};
            for (int p = 0; p < kGroup; ++p) any |= possible[p];
        }
        return any;
    }

    static Lanes restrict_unmet(Lanes possible, Part set, Lanes met) {
        if constexpr (kLanes == 16) return met == 0 ? possible & set : possible;  // One masked instruction.
        return possible & (set | Lanes(met != 0));
    }

    Part* writable(int p) { return data_.data() + p * stride_; }

    void reserve(std::size_t more) {
        if (size_ + more + 2 * kPadding > stride_) [[unlikely]]
            widen(2 * (size_ + more + 2 * kPadding));
    }

    [[gnu::noinline]] void widen(std::size_t least) {
        const std::size_t stride = (least / kPadding | 1) * kPadding;  // Odd, so that parts spread over the cache.
        Aligned<Part> data(stride * parts());
        for (int p = 0; p < parts(); ++p) std::copy_n(part(p), size_, data.data() + p * stride);
        data_ = std::move(data);
        stride_ = stride;
    }

    void grow_to(std::size_t size) {
        size_ = size;
        for (int p = 0; p < parts(); ++p) std::memset(writable(p) + size, 0xFF, kPadding * sizeof(Part));
    }

    Aligned<Part> data_;
    std::size_t size_ = 0, stride_ = 0;
    int parts_ = Parts;
};
