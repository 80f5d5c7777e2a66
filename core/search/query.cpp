#include "search/query.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace unseen {
namespace {

using namespace row_sets;

Word two_parts(const Part* parts) {
    static_assert(std::endian::native == std::endian::little);
    Word word;
    std::memcpy(&word, parts, sizeof word);
    return word;
}

}  // namespace

Query::Query(const Index& index, Kernel kernel)
    : index_(index),
      kernel_(kernel),
      numbers_(index.columns()),
      packed_(static_cast<std::size_t>(index.planes()) * index.parts() + 1),
      counted_(index.parts() + 1),
      unseen_(index.parts() + 1),
      considered_(words()),
      selected_(words()),
      untaken_(words()),
      nearer_(words()) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
}

void Query::load(const Batch& batch, std::size_t row, const Dominance* dominance) {
    const int width = index_.columns();
    const Code* const codes = batch.codes + row * width;
    run_on(kernel_, [&] {
        index_.pack(codes, packed_.data());
        mark(width, unseen_.data(), [&](int c) { return !index_.has({c, codes[c]}); });
        mark(width, counted_.data(), [&](int c) { return batch.knows(codes, c); });
    });
    if (dominance) dominance->drop_dominated(packed_, unseen_, counted_);

    items_.resize(width);
    Item* item = items_.data();
    for_each_bit(counted_.data(), index_.parts(), [&](int c) { *item++ = {c, codes[c]}; });
    known_ = item - items_.data();
    items_.resize(known_);
    choices_.clear();
    for (int c = 0; batch.choices && c < width; ++c) {
        if (codes[c] != kUnknown || !batch.counts(c) || batch.choices[c] <= 0) continue;
        choices_.push_back({size(), size() + batch.choices[c]});
        for (Code code = 0; code < batch.choices[c]; ++code) items_.push_back({c, code});
    }

    shares_.resize(32 * parts_for(size()) + 1, 1);
    rounded_shares_.resize(shares_.size(), 1);
    rows_with_.resize(items_.size());
    scratch_.resize((index_.decoded_columns() + items_.size() - known_) * words());
    Word* scratch = scratch_.data();
    run_on(kernel_, [&] {
        for (std::size_t i = 0; i < items_.size(); ++i) {
            rows_with_[i] = index_.rows_with(items_[i], scratch);
            if (index_.needs_scratch(items_[i])) scratch += words();
        }
    });

    std::copy_n(index_.all_rows(), words(), considered_.data());
    leave_out(batch, row);
    forget_taken();
}

void Query::leave_out(const Batch& batch, std::size_t row) {
    members_ = {};
    is_alone_ = batch.without && !batch.groups;
    if (!batch.without) return;
    own_ = static_cast<std::size_t>(batch.without[row]);
    if (is_alone_) return clear_bit(considered_.data(), own_);
    const std::int32_t group = batch.groups->of(own_);
    members_ = batch.groups->members(group);
    run_on(kernel_, [&] { batch.groups->remove(group, considered_.data()); });
}

void Query::weigh() {
    for (int i = 0; i < size(); ++i) shares_[i + 1] = static_cast<double>(count(i)) / static_cast<double>(rows());
    rounded_shares_.assign(shares_.begin(), shares_.end());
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
            for_each_holding<sizeof(V)>(
                items, [=](std::size_t w, const V& rows) { *reinterpret_cast<V*>(selected + w) = rows; });
            return count_common(selected, selected, words);
        });
    });
}

std::pair<std::size_t, std::size_t> Query::list_matching(std::span<const int> items, std::size_t most) {
    const std::size_t words = this->words();
    std::size_t first = 0;
    rows_.clear();
    with_kernel(kernel_, [&]<class K>(K) {
        K::run([&] {
            using V = typename Vector<K::vector_bytes>::Type;
            for (; first < words && rows_.size() < most; first += kStretch) {
                const std::size_t length = std::min(kStretch, words - first);
                alignas(kLine) Word matching[kStretch];
                const auto any_in = [&](std::size_t count) {
                    return intersect<V>(considered_.data(), rows_with_.data(), items, first, count, matching);
                };
                if (length == kStretch ? any_in(kStretch) : any_in(length))  // A fixed length is unrolled.
                    list_rows(matching, length, most, rows_, 64 * first);
            }
        });
    });
    return {rows_.size(), std::min(first, words) / kLineWords};
}

void Query::measure() {
    if (measure_from_zeros()) return;
    operands_.assign(rows_with_.begin(), rows_with_.begin() + known_);
    add_operands(std::max<int>(3, std::bit_width(known_)), nullptr, agreement_);
}

// A sparse row agrees with each reference row nearly as a row of zeros does, and that is counted once. Where a column
// of two values lacks its 0, the reference's ones are added, which evens that column out over all rows. The counts are
// then too high by one number, which changes no order.
bool Query::measure_from_zeros() {
    constexpr std::size_t kLeastItems = 256;
    if (known_ < kLeastItems) return false;
    const auto is_binary = [&](int column) { return !index_.has({column, 2}); };
    const auto columns = static_cast<std::size_t>(index_.columns());
    const int digits = std::bit_width(2 * columns);
    operands_.clear();
    for (int column = 0, i = 0; column < index_.columns(); ++column) {
        const bool counts = has_bit(counted_.data(), column);
        if (!counts || !is_binary(column) || items_[i].code != 0) {
            if (counts) operands_.push_back(rows_with_[i]);
            if (is_binary(column)) operands_.push_back(index_.rows_with({column, 1}, nullptr));
        }
        i += counts;
    }
    if (operands_.size() > known_ / 4) return false;
    if (zeros_.empty()) {
        const auto own = std::exchange(operands_, {});
        for (int column = 0; column < index_.columns(); ++column)
            if (is_binary(column)) operands_.push_back(index_.rows_with({column, 0}, nullptr));
        add_operands(digits, nullptr, zeros_);
        operands_ = own;
    }
    add_operands(digits, zeros_.data(), agreement_);
    return true;
}

void Query::add_operands(int digits, const Word* base, Aligned<Word>& counts) {
    operands_.resize((operands_.size() + 7) / 8 * 8, index_.no_rows());
    digits_ = digits;
    counts.resize(digits * words());
    with_kernel(kernel_, [&]<class K>(K) {
        using V = typename Vector<K::vector_bytes>::Type;
        K::run([&] { count_by_row<V>(operands_, words(), digits, base, counts.data()); });
    });
}

std::size_t Query::take_nearest(std::size_t count) {
    run_on(kernel_, [&] { choose_nearest(count); });
    return take();
}

std::size_t Query::take_listed() {
    std::erase_if(rows_, [&](std::size_t row) { return !has_bit(untaken_.data(), row); });
    return take();
}

// Radix selection on the counts, from the highest digit down. `tied` holds the rows whose digits so far equal those
// of the last row to be taken, and `nearer` those that are certain to be taken.
void Query::choose_nearest(std::size_t count) {
    const std::size_t words = this->words();
    Word *const tied = selected_.data(), *const nearer = nearer_.data();
    const Word *const considered = considered_.data(), *const untaken = untaken_.data();
    for (std::size_t w = 0; w < words; ++w) tied[w] = considered[w] & untaken[w];
    rows_.clear();
    if (count_up_to(count + 1, tied, tied, words) > count) {
        std::fill_n(nearer, words, 0);
        std::size_t wanted = count;
        for (int d = digits_; d--;) {
            const Word* const digit = agreement_.data() + d * words;
            const std::size_t above = count_up_to(wanted, tied, digit, words);
            if (above >= wanted) {
                for (std::size_t w = 0; w < words; ++w) tied[w] &= digit[w];
            } else if (above) {
                for (std::size_t w = 0; w < words; ++w) nearer[w] |= tied[w] & digit[w], tied[w] &= ~digit[w];
                wanted -= above;
            }
        }
        list_rows(nearer, words, count - wanted, rows_);
    }
    list_rows(tied, words, count, rows_);
}

std::size_t Query::take() {
    if (rows_.empty()) return 0;
    with_kernel(kernel_, [&]<class K>(K) { K::run([&] { find_differences<K>(), sort_by_distance(); }); });
    for (const std::size_t row : rows_) clear_bit(untaken_.data(), row);
    return rows_.size();
}

// The rows are the inner loop, since their number is the only one that is seldom small.
template <class K>
void Query::find_differences() {
    const std::size_t listed = rows_.size(), parts = index_.parts(), row_parts = parts * index_.planes();
    const std::size_t* __restrict const rows = rows_.data();
    differing_.resize(listed);
    differences_.assign((items_.size() / 64 + 2) * listed, 0);
    distances_.assign(listed, 0);
    Word* __restrict const differing = differing_.data();
    int* __restrict const distances = distances_.data();
    std::size_t item = 0;
    for (std::size_t p = 0; p < parts; p += 2) {
        const Word counted = two_parts(&counted_[p]);
        if (!counted) continue;
        std::fill_n(differing, listed, two_parts(&unseen_[p]));
        for (std::size_t place = p; place < row_parts; place += parts) {
            const Part* const packed = index_.packed_row(0) + place;
            const Word own = two_parts(&packed_[place]);
            for (std::size_t i = 0; i < listed; ++i) differing[i] |= two_parts(packed + rows[i] * row_parts) ^ own;
        }
        Word* __restrict const low = differences_.data() + item / 64 * listed;
        const int shift = item % 64;
        for (std::size_t i = 0; i < listed; ++i) {
            differing[i] = K::extract(differing[i], counted);
            distances[i] += std::popcount(differing[i]);
            low[i] |= differing[i] << shift;
        }
        if (shift + std::popcount(counted) > 64)
            for (std::size_t i = 0; i < listed; ++i) low[listed + i] = differing[i] >> (64 - shift);
        item += std::popcount(counted);
    }
    for (; item < items_.size(); ++item)
        for (std::size_t i = 0; i < listed; ++i)
            differences_[item / 64 * listed + i] |= Word{!has_bit(rows_with_[item], rows[i])} << item % 64;
}

// A counting sort.
void Query::sort_by_distance() {
    int least = distances_[0], most = least;
    for (const int distance : distances_) least = std::min(least, distance), most = std::max(most, distance);
    starts_.assign(most - least + 2, 0);
    order_.resize(rows_.size());
    std::uint32_t *const starts = starts_.data(), *const order = order_.data();
    for (const int distance : distances_) ++starts[distance - least + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts);
    for (std::uint32_t i = 0; const int distance : distances_) order[starts[distance - least]++] = i++;
}

void Query::write_differences(int part, Part* out) const {
    if (32 * part >= size()) return void(std::fill_n(out, rows_.size(), 0));
    const Word* const differences = differences_.data() + part / 2 * rows_.size();
    for (std::size_t place = 0; place < rows_.size(); ++place)
        out[place] = static_cast<Part>(differences[order_[place]] >> part % 2 * 32);
}

std::optional<std::vector<int>> Query::unseen_completion(std::size_t min_count) {
    std::vector<std::size_t> rows;
    list_rows(selected_.data(), words(), select(known()), rows);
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
