#include "query.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace unseen {
namespace {

template <int Bytes>
struct Vector {
    typedef Word Type __attribute__((vector_size(Bytes), may_alias));
};

// Adds three bits in every position at once: the sum's low bit replaces `low`, and its high bit goes to `carry`.
template <class V>
void add(V& carry, V& low, const V& a, const V& b) {
    const V either = low ^ a;
    carry = (low & a) | (either & b);
    low = either ^ b;
}

// Counts, for each row, the bitsets that hold it; `bitsets` come in eights. The counts are kept one binary digit per
// bitset, and a tree of adders folds eight inputs into the three low digits before one carry goes to the others.
// Rows go a tile at a time, so that the counts stay in cache while the inputs are read in long runs.
template <class V>
void count_by_row(std::span<const Word* const> bitsets, std::size_t words, int digits, Word* counts) {
    constexpr std::size_t kTileWords = 512;
    for (std::size_t first = 0; first < words; first += kTileWords) {
        const std::size_t last = std::min(words, first + kTileWords);
        for (int d = 0; d < digits; ++d) std::fill(counts + d * words + first, counts + d * words + last, 0);
        for (std::size_t i = 0; i < bitsets.size(); i += 8) {
            std::array<const Word*, 8> inputs;
            std::copy_n(&bitsets[i], 8, inputs.begin());
            const int reached = std::min<int>(digits, std::bit_width(i + 8));
            for (std::size_t w = first; w < last; w += sizeof(V) / sizeof(Word)) {
                const auto digit = [&](int d) -> V& { return *reinterpret_cast<V*>(counts + d * words + w); };
                const auto in = [&](int k) -> const V& { return *reinterpret_cast<const V*>(inputs[k] + w); };
                V ones = digit(0), twos = digit(1), fours = digit(2), twos_a, twos_b, fours_a, fours_b, carry;
                add(twos_a, ones, in(0), in(1));
                add(twos_b, ones, in(2), in(3));
                add(fours_a, twos, twos_a, twos_b);
                add(twos_a, ones, in(4), in(5));
                add(twos_b, ones, in(6), in(7));
                add(fours_b, twos, twos_a, twos_b);
                add(carry, fours, fours_a, fours_b);
                digit(0) = ones, digit(1) = twos, digit(2) = fours;
                for (int d = 3; d < reached; ++d) {
                    const V before = digit(d);
                    digit(d) = before ^ carry;
                    carry &= before;
                }
            }
        }
    }
}

// Appends the rows of a bitset, in order, until there are `most`.
void list_rows(const Word* bits, std::size_t words, std::size_t most, std::vector<std::size_t>& rows) {
    for (std::size_t first = 0; first < words && rows.size() < most; first += 64) {
        Word occupied = 0;  // Most words are empty, and a branch on each would be mispredicted often.
        const Word count = std::min<std::size_t>(64, words - first);
        for (Word i = 0; i < count; ++i) occupied |= Word{bits[first + i] != 0} << i;
        for (; occupied; occupied &= occupied - 1) {
            const std::size_t w = first + std::countr_zero(occupied);
            for (Word rest = bits[w]; rest; rest &= rest - 1) {
                if (rows.size() == most) return;
                rows.push_back(w * 64 + std::countr_zero(rest));
            }
        }
    }
}

}  // namespace

Query::Query(const Index& index, Kernel kernel)
    : index_(index),
      kernel_(kernel),
      packed_(static_cast<std::size_t>(index.planes()) * index.parts()),
      counted_(index.parts()),
      unseen_(index.parts()),
      considered_(words()),
      selected_(words()),
      untaken_(words()),
      nearer_(words()) {}

void Query::load(const Batch& batch, std::size_t row, const Dominance* dominance) {
    const int width = index_.columns();
    const Code* const codes = codes_ = batch.codes + row * width;
    const auto counts = [&](int c) { return !batch.columns || batch.columns[c]; };
    run_on(kernel_, [&] {
        index_.pack(codes, packed_.data());
        mark(width, unseen_.data(), [&](int c) { return !index_.has({c, codes[c]}); });
        mark(width, counted_.data(), [&](int c) { return codes[c] != kUnknown; });
    });
    for (int c = 0; batch.columns && c < width; ++c)
        if (!counts(c)) clear_bit(counted_.data(), c);
    if (dominance) dominance->drop_dominated(packed_, unseen_, counted_);

    choices_.clear();
    guesses_.clear();
    for (int c = 0; batch.choices && c < width; ++c) {
        if (codes[c] != kUnknown || !counts(c) || batch.choices[c] <= 0) continue;
        const int first = width + static_cast<int>(guesses_.size());
        choices_.push_back({first, first + batch.choices[c]});
        for (Code code = 0; code < batch.choices[c]; ++code) guesses_.push_back({c, code});
    }

    // An item that does not count holds no rows.
    rows_with_.assign(width + guesses_.size(), index_.no_rows());
    scratch_.resize((index_.decoded_columns() + guesses_.size()) * words());
    Word* scratch = scratch_.data();
    const auto look_up = [&](int i, Item item) {
        rows_with_[i] = index_.rows_with(item, scratch);
        if (index_.needs_scratch(item)) scratch += words();
    };
    known_.resize(width);
    int* known = known_.data();
    for_each_bit(counted_.data(), index_.parts(), [&](int c) { look_up(*known++ = c, {c, codes[c]}); });
    known_.resize(known - known_.data());
    for (int i = width; i < size(); ++i) look_up(i, item(i));

    leave_out(batch, row);
    std::copy_n(index_.all_rows(), words(), considered_.data());
    for (const std::size_t left_out : without_) clear_bit(considered_.data(), left_out);
    forget_taken();
}

void Query::leave_out(const Batch& batch, std::size_t row) {
    if (!batch.without) return without_.clear();
    const auto own = static_cast<std::size_t>(batch.without[row]);
    if (!batch.groups) return without_.assign(1, own);
    const std::int32_t group = batch.groups[own], *const groups = batch.groups;
    std::vector<Part> members(parts_for(static_cast<int>(rows())));
    run_on(kernel_, [&] { mark(static_cast<int>(rows()), members.data(), [=](int i) { return groups[i] == group; }); });
    without_.clear();
    for_each_bit(members.data(), static_cast<int>(members.size()), [&](int member) { without_.push_back(member); });
}

void Query::forget_taken() { std::ranges::fill(untaken_, ~Word{0}); }

void Query::require(std::span<const int> items) {
    select(items);
    considered_ = selected_;
}

std::size_t Query::select(std::span<const int> items) {
    const std::size_t words = this->words();
    return with_kernel(kernel_, [&]<class K>(K) {
        return K::run([&] {
            using V = typename Vector<K::vector_bytes>::Type;
            Word* const selected = selected_.data();
            for (std::size_t w = 0; w < words; w += sizeof(V) / sizeof(Word)) {
                V rows = *reinterpret_cast<const V*>(considered_.data() + w);
                for (const int i : items) rows &= *reinterpret_cast<const V*>(rows_with_[i] + w);
                *reinterpret_cast<V*>(selected + w) = rows;
            }
            return count_common(selected, selected, words);
        });
    });
}

void Query::measure() {
    operands_.assign((known_.size() + 7) / 8 * 8, index_.no_rows());
    for (std::size_t i = 0; i < known_.size(); ++i) operands_[i] = rows_with_[known_[i]];
    digits_ = std::max<int>(3, std::bit_width(known_.size()));
    agreement_.resize(digits_ * words());
    with_kernel(kernel_, [&]<class K>(K) {
        K::run([&] {
            count_by_row<typename Vector<K::vector_bytes>::Type>(operands_, words(), digits_, agreement_.data());
        });
    });
}

std::span<const Part> Query::take_nearest(std::size_t count, int parts) {
    run_on(kernel_, [&] {
        choose_nearest(count);
        write_differences(parts);
    });
    return differences_;
}

// Radix selection on the counts, from the highest digit down. `tied` holds the rows whose digits so far equal those
// of the last row to be taken, and `nearer` those that are certain to be taken.
void Query::choose_nearest(std::size_t count) {
    const std::size_t words = this->words();
    Word *const tied = selected_.data(), *const nearer = nearer_.data();
    const Word* const untaken = untaken_.data();
    for (std::size_t w = 0; w < words; ++w) tied[w] &= untaken[w];
    taken_rows_.clear();
    if (count_common(tied, tied, words) > count) {
        std::fill_n(nearer, words, 0);
        std::size_t wanted = count;
        for (int d = digits_; d--;) {
            const Word* const digit = agreement_.data() + d * words;
            const std::size_t above = count_common(tied, digit, words);
            if (above >= wanted) {
                for (std::size_t w = 0; w < words; ++w) tied[w] &= digit[w];
            } else if (above) {
                for (std::size_t w = 0; w < words; ++w) nearer[w] |= tied[w] & digit[w], tied[w] &= ~digit[w];
                wanted -= above;
            }
        }
        list_rows(nearer, words, count - wanted, taken_rows_);
    }
    list_rows(tied, words, count, taken_rows_);
    for (const std::size_t row : taken_rows_) clear_bit(untaken_.data(), row);
}

void Query::write_differences(int parts) {
    const std::size_t count = taken_rows_.size();
    const int own = index_.parts(), planes = index_.planes();
    unsorted_.assign(count * parts, 0);
    differences_.resize(count * parts);
    distances_.resize(count);
    order_.resize(count);
    if (!count) return;
    const Part *const query = packed_.data(), *const unseen = unseen_.data(), *const counted = counted_.data();
    for (std::size_t i = 0; i < count; ++i) {
        __builtin_prefetch(index_.packed_row(taken_rows_[std::min(i + 16, count - 1)]));
        const Part* const row = index_.packed_row(taken_rows_[i]);
        Part* __restrict const set = unsorted_.data() + i * parts;
        for (int plane = 1; plane < planes; ++plane)
            for (int p = 0; p < own; ++p) set[p] |= row[plane * own + p] ^ query[plane * own + p];
        int distance = 0;
        for (int p = 0; p < own; ++p) {
            set[p] = (set[p] | (row[p] ^ query[p]) | unseen[p]) & counted[p];
            distance += std::popcount(set[p]);
        }
        distances_[i] = distance;
        for (int item = index_.columns(); item < size(); ++item)
            if (!has_bit(rows_with_[item], taken_rows_[i])) set_bit(set, item);
    }

    // A counting sort by distance.
    const auto [least, most] = std::ranges::minmax(distances_);
    starts_.assign(most - least + 2, 0);
    for (const int distance : distances_) ++starts_[distance - least + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t i = 0; i < count; ++i) {
        const std::size_t place = starts_[distances_[i] - least]++;
        order_[place] = i;
        for (int p = 0; p < parts; ++p) differences_[place * parts + p] = unsorted_[i * parts + p];
    }
}

std::optional<std::vector<int>> Query::unseen_completion(std::size_t min_count) {
    std::vector<std::size_t> rows;
    list_rows(selected_.data(), words(), select(known_), rows);
    std::vector<int> chosen;
    if (!complete(rows, min_count, chosen)) return std::nullopt;
    return chosen;
}

// Splits the rows by each unknown column in turn. A split that fails uses up its rows, so the work is bounded by the
// number of rows, however many completions there are.
bool Query::complete(std::span<const std::size_t> rows, std::size_t min_count, std::vector<int>& chosen) const {
    if (rows.size() < min_count) return true;
    if (chosen.size() == choices_.size()) return false;
    const Choice choice = choices_[chosen.size()];
    std::vector<std::size_t> holding;
    for (int item = choice.first; item < choice.last; ++item) {
        holding.clear();
        for (const std::size_t row : rows)
            if (has_bit(rows_with_[item], row)) holding.push_back(row);
        chosen.push_back(item);
        if (complete(holding, min_count, chosen)) return true;
        chosen.pop_back();
    }
    return false;
}

}  // namespace unseen
