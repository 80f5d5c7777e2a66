// A list of difference sets, and the vector loops over it. Included by each kernel: see prelude.hpp.
//
// The list is stored part by part, so one vector holds the same 32 items of several sets. After the last set come
// sets that hold every item. Any item meets those, so they change no result and no loop needs a remainder.
// Every function returns the same on each kernel, whatever its number of lanes.

using Signed = std::int32_t __attribute__((vector_size(sizeof(Lanes))));

constexpr int kLanes = sizeof(Lanes) / sizeof(Part);
constexpr unsigned kAllLanes = (1u << kLanes) - 1;
constexpr std::size_t kPadding = 16;  // The most lanes of any kernel.

inline Lanes load(const void* from) {
    Lanes v;
    std::memcpy(&v, from, sizeof v);
    return v;
}

inline void store(Part* to, Lanes v) { std::memcpy(to, &v, sizeof v); }

inline Lanes lesser(Lanes a, Lanes b) { return a < b ? a : b; }

// Lane i gets lane i ^ Step.
template <int Step, std::size_t... Lane>
Lanes exchanged(Lanes v, std::index_sequence<Lane...>) {
    return Lanes{v[Lane ^ Step]...};
}

inline Lanes lane_numbers() {
    static constexpr Part numbers[kPadding] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
}

// A set of items in `Parts` parts, or in any number of them if that is 0.
template <int Parts>
using Set = std::conditional_t<Parts == 0, std::vector<Part>, std::array<Part, Parts>>;

// Writes `base` plus the number of each item in a set, and returns how many there are. All are below `width`, and
// `out` needs room for kPadding more.
template <class PartAt>
int list_items(int width, Part base, Part* out, PartAt part_at) {
    using Eight = Part __attribute__((vector_size(32)));
    int count = 0;
    if constexpr (kLanes > 8) {
        for (int first = 0; first < width; first += kLanes) {
            const unsigned items = part_at(first / 32) >> first % 32 & kAllLanes;
            store_kept(out + count, lane_numbers() + (base + first), items);
            count += count_lanes(items);
        }
        return count;
    }
    Eight numbers = Eight{} + base;
    for (int p = 0; 32 * p < width; ++p) {
        Part rest = part_at(p);
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; ++byte, rest >>= 8, numbers += 8) {
            if (32 * p + 8 * byte >= width) break;
            Eight places;
            std::memcpy(&places, &kBitPlaces[rest & 255], sizeof places);
            places += numbers;
            std::memcpy(out + count, &places, sizeof places);
            count += std::popcount(rest & 255);
        }
    }
    return count;
}

template <int Parts>
class Sets {
  public:
    int parts() const { return Parts ? Parts : parts_; }
    std::size_t size() const { return size_; }
    const Part* part(int p) const { return data_.data() + p * stride_; }

    void clear(int parts) {
        if (stride_ * parts > data_.size()) stride_ = 0;
        parts_ = parts, size_ = 0;
    }

    // Appends the difference sets of the `count` rows that the query has just taken.
    void append(const Query& query, std::size_t count) {
        reserve(count);
        for (int p = 0; p < parts(); ++p) query.write_differences(p, writable(p) + size_);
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

    // For the sets from `first` on, a lane each: how many allowed items it has, then eight bits for its number.
    Lanes key(std::size_t first, const Set<Parts>& allowed) const {
        Lanes items{};
        for (int p = 0; p < parts(); ++p) items += count_bits(load(part(p) + first) & allowed[p]);
        return items << 8 | (lane_numbers() + static_cast<Part>(first));
    }

    // Of the first `window` sets, at most 256, the first with the fewest allowed items, and how many it has.
    std::pair<std::size_t, int> smallest(std::size_t window, const Set<Parts>& allowed) const {
        Lanes least = ~Lanes{};
        for (std::size_t i = 0; i < std::min(window, size_); i += kLanes) least = lesser(least, key(i, allowed));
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

  private:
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
