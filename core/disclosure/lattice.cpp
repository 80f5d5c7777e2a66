#include "disclosure/lattice.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "bits.hpp"

namespace unseen {
namespace {

// A row with a wild cell joins every part of its group. Past this many copies, the search gives up.
constexpr std::size_t kMostCopies = 1 << 22;
// What a rare combination costs in cells read. It keeps those that a budget allows within memory.
constexpr std::int64_t kWorkPerCombination = 10;

struct Entry {
    std::uint32_t row;
    std::uint32_t weight;
    std::uint32_t active;  // Whether its combinations are sought. If not, it only counts towards its group.
};

// Groups of entries, end to end. The entries past the last group are spare room.
struct Groups {
    std::vector<Entry> entries;
    std::vector<std::uint32_t> ends;

    std::size_t size() const { return ends.empty() ? 0 : ends.back(); }
    void make_room(std::size_t count) {
        if (entries.size() < count) entries.resize(count + count / 2);
    }
};

// The table sorted from its last column back, so that rows that agree from any column on are together.
struct Sorted {
    Sorted(const WeightedRows& table, const RareQuestion& question)
        : rows(table.rows()), cells(table.columns()), tails(table.columns() + 1) {
        std::iota(rows.begin(), rows.end(), 0);
        for (const std::int32_t value : table.cells) values = std::max<std::size_t>(values, std::max(value, 0) + 1ul);
        for (int c = 0; c < table.columns(); ++c) sort_by(table.column(c));
        tails.back().resize(rows.size());
        for (int c = table.columns(); c--;) {
            cells[c].resize(rows.size());
            tails[c].resize(rows.size());
            for (std::size_t i = 0; i < rows.size(); ++i) cells[c][i] = table.column(c)[rows[i]];
            for (std::size_t i = 1; i < rows.size(); ++i) {
                const bool differs = (cells[c][i] != cells[c][i - 1]) + (tails[c + 1][i] != tails[c + 1][i - 1]) > 0;
                tails[c][i] = tails[c][i - 1] + differs;
            }
        }
        for (std::uint32_t i = 0; i < rows.size(); ++i) {
            const auto weight = static_cast<std::uint32_t>(table.weights[rows[i]]);
            if (!table.people.empty()) people.push_back(table.people[rows[i]]);
            whole.entries.push_back({i, weight, question.asked[rows[i]] && weight < question.k});
        }
        whole.ends.push_back(static_cast<std::uint32_t>(rows.size()));
    }

    void sort_by(const std::int32_t* column) {
        std::vector<std::size_t> places(values + 2);
        for (const std::int32_t row : rows) ++places[std::max(column[row], -1) + 2];
        std::partial_sum(places.begin(), places.end(), places.begin());
        for (const std::int32_t row : std::vector(rows)) rows[places[std::max(column[row], -1) + 1]++] = row;
    }

    std::vector<std::int32_t> rows;                // Where each was in the table.
    std::vector<std::vector<std::int32_t>> cells;  // By column.
    std::vector<std::vector<std::int32_t>> tails;  // By column, a number shared by rows that agree from there on.
    std::vector<std::int32_t> people;              // Empty if each row stands alone.
    std::size_t values = 0;
    Groups whole;
};

auto within(ColumnBits columns) {
    return [=](ColumnBits each) { return !(each & ~columns); };
}

// One thread's way through the sets of columns.
class Walk {
  public:
    Walk(const Sorted& table, const RareQuestion& question, std::atomic<std::int64_t>& left, const Run& run)
        : found(table.rows.size()),
          table_(table),
          question_(question),
          left_(left),
          run_(run),
          parts_(table.values),
          values_(table.values + 1),
          below_(table.cells.size()),
          recent_(table.rows.size(), ~0u),
          is_wild_(table.people.size()) {}

    // Visits the sets that take just these of the first `fixed` columns. The first column is the highest bit.
    void visit(std::size_t taken, int fixed) {
        taken_ = taken, fixed_ = fixed;
        descend(table_.whole, 0, 0);
    }

    std::vector<std::vector<ColumnBits>> found;  // By row.

  private:
    static constexpr std::uint32_t kDropped = ~0u;

    // The entries of one group that hold one value.
    struct Part {
        std::uint32_t weight = 0, size = 0, active = 0;
        std::uint32_t place = kDropped;  // Where its next entry goes.
        std::int32_t counted = -1;       // The last of its people in `counted_`.
    };

    void descend(const Groups& groups, int column, ColumnBits chosen) {
        if (groups.ends.empty() || run_.stopped() || (left_ -= 2 * std::int64_t(groups.size())) < 0) return;
        const bool is_free = column >= fixed_, is_taken = !is_free && taken_ >> (fixed_ - 1 - column) & 1;
        const bool is_last = column + 1 == std::ssize(below_);
        Groups& below = below_[column];
        if (!is_taken && !is_last) {
            merge(groups, column + 1, below);
            descend(below, column + 1, chosen);
        }
        if (!is_free && !is_taken) return;
        chosen |= 1 << column;
        const bool goes_on = !is_last && std::popcount(chosen) < question_.max_size;
        split(groups, column, chosen, goes_on ? &below : nullptr);
        if (!goes_on) return;
        merge(below, column + 1, below);
        descend(below, column + 1, chosen);
    }

    // Joins the entries that no column from this one on can part, and drops the groups that have no active one left.
    // It may work in place.
    void merge(const Groups& groups, int column, Groups& into) const {
        const std::int32_t* const tails = table_.tails[column].data();
        const std::int32_t* const people = table_.people.empty() ? nullptr : table_.people.data();
        const std::size_t count = groups.ends.size();
        const auto k = static_cast<std::uint32_t>(question_.k);
        into.make_room(groups.size());
        into.ends.resize(count);
        const Entry* const from = groups.entries.data();
        Entry* const to = into.entries.data();
        std::uint32_t at = 0, used = 0, kept = 0;
        for (std::size_t group = 0; group < count; ++group) {
            const std::uint32_t end = groups.ends[group], start = used;
            std::uint32_t active = 0;
            for (Entry last = from[at++];; ++at) {
                if (at == end) {
                    active |= last.active;
                    to[used++] = last;
                    break;
                }
                const Entry next = from[at];
                const bool is_one_person = people && people[last.row] == people[next.row];
                const std::uint32_t weight = last.weight + next.weight - is_one_person;
                const bool joins = (tails[last.row] == tails[next.row]) & (weight >= k);
                to[used] = last;
                used += !joins;
                active |= last.active & !joins;
                last = {next.row, next.weight + last.weight * std::uint32_t{joins},
                        next.active & std::uint32_t{!joins}};
            }
            into.ends[kept] = used;
            kept += active;
            used = active ? used : start;
        }
        into.ends.resize(kept);
    }

    // Splits each group by a column. It lists the parts that are rare, and puts the others `into` groups, if asked to.
    void split(const Groups& groups, int column, ColumnBits chosen, Groups* into) {
        const std::int32_t* const cells = table_.cells[column].data();
        if (into) into->ends.clear();
        rare_.clear();
        std::uint32_t begin = 0;
        for (const std::uint32_t end : groups.ends) {
            const std::span entries(groups.entries.data() + begin, end - begin);
            begin = end;
            if (entries.size() == 2 && (cells[entries[0].row] | cells[entries[1].row]) >= 0) {
                // A common group. It stays whole, or leaves each entry alone, and an active one rare.
                if (cells[entries[0].row] == cells[entries[1].row]) continue;
                for (const Entry entry : entries)
                    if (entry.active) rare_.push_back(entry.row);
                continue;
            }
            const std::span values = tally(entries, cells);
            const std::int64_t enough = question_.k - wild_weight_;
            bool matters = false;
            for (const std::int32_t value : values) {
                Part& part = parts_[value];
                if (!part.active || part.size + wild_.size() == entries.size()) continue;
                matters |= part.weight < enough || (into && open(part, *into));
            }
            for (const Entry entry : matters ? entries : entries.first(0)) {
                if (cells[entry.row] < 0) continue;
                Part& part = parts_[cells[entry.row]];
                if (part.place != kDropped) {
                    into->entries[part.place++] = entry;
                } else if (entry.active && part.weight < enough) {
                    rare_.push_back(entry.row);
                }
            }
            for (const std::int32_t value : values) parts_[value] = {};
        }
        left_ -= kWorkPerCombination * std::ssize(rare_);
        keep_minimal(chosen);
    }

    // Gives the combination to each of `rare_` for which it is minimal. What showed that a row's last one was not often
    // serves again. In a long table the rows' lists are far from any cache, so they are fetched ahead.
    void keep_minimal(ColumnBits chosen) {
        constexpr std::size_t kAhead = 8;
        std::size_t count = 0;
        for (const std::uint32_t row : rare_) rare_[count] = row, count += !within(chosen)(recent_[row]);
        for (std::size_t i = 0; i < count; ++i) {
            if (i + 2 * kAhead < count) __builtin_prefetch(&found[rare_[i + 2 * kAhead]]);
            if (i + kAhead < count) __builtin_prefetch(std::to_address(found[rare_[i + kAhead]].end()));
            std::vector<ColumnBits>& own = found[rare_[i]];
            const auto known = std::find_if(own.rbegin(), own.rend(), within(chosen));
            const bool is_minimal = known == own.rend();
            recent_[rare_[i]] = is_minimal ? chosen : *known;
            if (is_minimal) own.push_back(chosen);
        }
    }

    // Sums up a group's parts and sets its wild entries aside. Returns the values that it holds.
    std::span<const std::int32_t> tally(std::span<const Entry> entries, const std::int32_t* cells) {
        wild_.clear();
        wild_weight_ = 0;
        std::size_t held = 0;
        for (const Entry entry : entries) {
            if (const std::int32_t value = cells[entry.row]; value >= 0) {
                Part& part = parts_[value];
                values_[held] = value;
                held += !part.size++;
                part.weight += entry.weight;
                part.active |= entry.active;
            } else if (question_.wild) {
                wild_.push_back({entry.row, entry.weight, false});
                wild_weight_ += entry.weight;
            }
        }
        if (!table_.people.empty()) count_people(entries, cells, {values_.data(), held});
        return {values_.data(), held};
    }

    // Weighs the parts and the wild entries again, with each person once. Past k, a weight need not be exact.
    void count_people(std::span<const Entry> entries, const std::int32_t* cells, std::span<const std::int32_t> values) {
        for (const Entry entry : wild_) wild_weight_ -= std::exchange(is_wild_[table_.people[entry.row]], 1);
        for (const std::int32_t value : values) parts_[value].weight = 0;
        counted_.clear();
        for (const Entry entry : entries) {
            if (cells[entry.row] < 0 || parts_[cells[entry.row]].weight >= question_.k) continue;
            Part& part = parts_[cells[entry.row]];
            const std::int32_t person = table_.people[entry.row];
            std::int32_t at = part.counted;
            while (at >= 0 && counted_[at].first != person) at = counted_[at].second;
            const bool is_counted = at >= 0 || is_wild_[person];
            part.weight += entry.weight - is_counted;
            if (is_counted) continue;
            counted_.emplace_back(person, part.counted);
            part.counted = static_cast<std::int32_t>(counted_.size()) - 1;
        }
        for (const Entry entry : wild_) is_wild_[table_.people[entry.row]] = 0;
    }

    // Starts a group for a part, with the wild entries in it. False if there is no room.
    bool open(Part& part, Groups& into) {
        const std::size_t start = into.size(), end = start + wild_.size() + part.size;
        if (end > table_.rows.size() + kMostCopies) {
            left_ = -1;
            return false;
        }
        into.make_room(end);
        if (!wild_.empty()) std::ranges::copy(wild_, into.entries.begin() + start);
        part.place = static_cast<std::uint32_t>(start + wild_.size());
        into.ends.push_back(static_cast<std::uint32_t>(end));
        return true;
    }

    const Sorted& table_;
    const RareQuestion& question_;
    std::atomic<std::int64_t>& left_;
    const Run& run_;
    std::size_t taken_ = 0;
    int fixed_ = 0;
    std::vector<Part> parts_;  // By value.
    std::vector<std::int32_t> values_;
    std::vector<Entry> wild_;
    std::int64_t wild_weight_ = 0;
    std::vector<std::uint32_t> rare_;    // The rows that the latest split made rare.
    std::vector<Groups> below_;          // By column.
    std::vector<std::uint32_t> recent_;  // By row, one of its combinations, or all bits.
    std::vector<std::uint8_t> is_wild_;  // By person, whether they have a wild entry in the group.
    std::vector<std::pair<std::int32_t, std::int32_t>> counted_;  // A person, and the one before in the same part.
};

}  // namespace

RareCombinations find_rare(const WeightedRows& table, const RareQuestion& question, Run& run) {
    const Sorted sorted(table, question);
    // A task fixes the first columns. Each goes through them again, so there are few unless much lies below them.
    const int fixed = std::clamp(table.columns() - 9, 1, 6);
    const std::size_t tasks = std::size_t{1} << fixed;
    std::atomic<std::int64_t> left{question.budget};
    std::vector<std::optional<Walk>> walks(std::min<std::size_t>(run.threads, tasks));
    run.for_each(tasks, [&](std::size_t task, int worker) {
        if (!walks[worker]) walks[worker].emplace(sorted, question, left, run);
        walks[worker]->visit(task, fixed);
    });
    if (left < 0 || run.stopped()) return {{}, {}, question.budget, false};

    RareCombinations rare{{}, {}, question.budget - left, true};
    std::vector<std::uint64_t> by_size;
    for (std::size_t row = 0; row < table.rows(); ++row) {
        by_size.clear();
        int lists = 0;
        for (const auto& walk : walks) {
            if (!walk || walk->found[row].empty()) continue;
            ++lists;
            for (const ColumnBits each : walk->found[row])
                by_size.push_back(std::uint64_t(std::popcount(each)) << 32 | each);
        }
        std::ranges::sort(by_size);
        const std::size_t first = rare.columns.size();
        for (const std::uint64_t each : by_size) {
            const auto columns = static_cast<ColumnBits>(each);
            if (lists == 1 || std::none_of(rare.columns.begin() + first, rare.columns.end(), within(columns)))
                rare.columns.push_back(columns);
        }
        rare.rows.resize(rare.columns.size(), sorted.rows[row]);
    }
    return rare;
}

// Rows that agree so far share one list of the rows that match them so far, and each column splits both.
std::vector<std::int64_t> count_matches(const WeightedRows& table, Run& run) {
    using List = std::vector<std::int32_t>;
    struct Branch {
        int column;
        List rows;
        std::shared_ptr<const List> same, wild;  // Together, the matches. Branches of one split share the second.
    };
    std::vector<std::int64_t> counts(table.rows());
    run.for_each(1, [&](std::size_t, int) {
        const auto shared = [](auto&& rows) { return std::make_shared<const List>(rows.begin(), rows.end()); };
        List counted_for(table.people.size(), -1);  // By person, the last row that they matched.
        List all(table.rows());
        std::iota(all.begin(), all.end(), 0);
        std::vector<Branch> open{{0, all, shared(all), shared(List{})}};
        while (!open.empty() && !run.stopped()) {
            Branch branch = std::move(open.back());
            open.pop_back();
            List matches = *branch.same;
            matches.insert(matches.end(), branch.wild->begin(), branch.wild->end());
            if (branch.rows.size() <= 4 || branch.column == table.columns()) {
                for (const std::int32_t row : branch.rows)
                    for (const std::int32_t other : matches) {
                        int c = branch.column;
                        for (; c < table.columns(); ++c) {
                            const std::int32_t own = table.column(c)[row], theirs = table.column(c)[other];
                            if (own != theirs && own >= 0 && theirs >= 0) break;
                        }
                        if (c < table.columns()) continue;
                        if (table.people.empty() || std::exchange(counted_for[table.people[other]], row) != row)
                            counts[row] += table.weights[other];
                    }
                continue;
            }
            const auto value = [cells = table.column(branch.column)](std::int32_t row) {
                return std::max(cells[row], -1);
            };
            std::ranges::sort(branch.rows, {}, value);
            std::ranges::sort(matches, {}, value);
            const auto holding = [&](const List& rows, std::int32_t held) { return with_key(rows, held, value); };
            const auto wild = shared(holding(matches, -1));
            for (auto first = branch.rows.cbegin(); first != branch.rows.cend();) {
                const std::int32_t held = value(*first);
                const auto last = first + std::ssize(holding(branch.rows, held));
                const auto same =
                    held < 0 ? shared(std::span(matches).subspan(wild->size())) : shared(holding(matches, held));
                open.push_back({branch.column + 1, List(first, last), same, wild});
                first = last;
            }
        }
    });
    return counts;
}

}  // namespace unseen
