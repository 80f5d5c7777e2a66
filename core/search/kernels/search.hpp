// The answer for one row, from walks of the search tree. Included by each kernel: see prelude.hpp.
//
// The size of a smallest witness is found by trying 1, 2, 3... items. Each size that fails is a proven lower bound,
// so a search that is cut short still has one, and any witness gives the upper bound.

#include "tree.hpp"

template <int Parts>
class Search {
  public:
    Search(Query& query, const Request& request, const Run& run)
        : query_(query),
          request_(request),
          tree_(query, run, request.min_count),
          best_(query, request.goal == Goal::count) {}

    Answer answer() {
        Answer answer;
        tree_.work = 0;
        if (!prepare()) {
            answer.lower = kNoWitness, answer.finished = true;
        } else if (request_.goal == Goal::minimal) {
            list_minimal(answer);
        } else {
            answer.finished = find_smallest(answer);
        }
        answer.work = tree_.work;
        return answer;
    }

  private:
    static constexpr std::size_t kFirstRows = 32, kMostPartsAhead = 2048, kMostRows = 1 << 16;
    static constexpr int kWorkPerRow = 32;

    // Lists the nearest rows and the items to choose from. Returns false if the row is seen.
    bool prepare() {
        forced_.clear();
        completion_.clear();
        query_.measure();
        start_list();
        if (query_.choices().empty()) {
            if (sets().size() >= request_.min_count && count_items(request_.min_count - 1) == 0) return false;
            if (request_.min_count == 1) force_items();
        } else if (auto completion = query_.unseen_completion(request_.min_count)) {
            completion_ = std::move(*completion);
        } else {
            return false;
        }
        known_.assign(tree_.parts(), 0);
        mark(static_cast<int>(query_.known().size()), known_.data(), [](int) { return true; });
        for (const int item : forced_) clear_bit(known_.data(), item);
        allowed_ = known_;
        for (const auto [first, last] : query_.choices())
            for (int item = first; item < last; ++item) set_bit(allowed_.data(), item);
        return true;
    }

    void start_list() {
        tree_.reset(forced_);
        tree_.add_nearest(std::max(kFirstRows, query_.words() / 16) + request_.min_count - 1);
    }

    // A row that differs in one column puts that column in every witness, and the rows that it meets drop out.
    void force_items() {
        while (sets().size() && count_items(0) == 1) {
            const std::size_t before = forced_.size();
            for (std::size_t i = 0; i < sets().size() && count_items(i) == 1; ++i) {
                int p = 0;
                while (!sets().part(p)[i]) ++p;
                const int item = 32 * p + std::countr_zero(sets().part(p)[i]);
                if (std::find(forced_.begin() + before, forced_.end(), item) == forced_.end()) forced_.push_back(item);
            }
            query_.require(std::span(forced_).subspan(before));
            start_list();
        }
    }

    const Sets<Parts>& sets() const { return tree_.sets(); }
    int forced() const { return static_cast<int>(forced_.size()); }

    int count_items(std::size_t set) const {
        int count = 0;
        for (int p = 0; p < tree_.parts(); ++p) count += std::popcount(sets().part(p)[set]);
        return count;
    }

    // A larger tree repays a longer list, which saves it checks against the index. The work so far tells how large it
    // is, and so do its depth and the smallest set, whose size is about the number of branches at a node.
    Walk walk(int size, Visitor& visitor, std::int64_t limit) {
        const std::size_t branches = size - forced() >= 3 && sets().size() ? count_items(0) : 0;
        const std::size_t least = std::max(std::min(2 * branches * branches, kMostPartsAhead / tree_.parts()),
                                           size - forced() >= 4 ? 2 * kBlock : 0);
        const std::size_t wanted =
            std::clamp<std::size_t>(tree_.work / (kWorkPerRow * tree_.parts()), least, kMostRows);
        if (wanted >= 2 * sets().size() && sets().size() < query_.rows()) tree_.add_nearest(wanted - sets().size());
        return tree_.walk(size - forced(), allowed_, visitor, limit);
    }

    // Returns true if the goal was met. The walk that finds a first witness goes on to the best, where that is wanted.
    bool find_smallest(Answer& answer) {
        Visitor& visitor = request_.goal == Goal::size ? static_cast<Visitor&>(first_) : best_;
        best_.reset();
        if (request_.goal != Goal::size) query_.weigh();
        answer.lower = forced() + (sets().size() >= request_.min_count);
        Walk outcome;
        while ((outcome = walk(answer.lower, visitor, request_.budget)) == Walk::exhausted && !best_.visited)
            ++answer.lower;
        answer.count = std::max<std::int64_t>(best_.visited, 1);
        if (best_.visited) {
            answer.upper = answer.lower;
            answer.witnesses.push_back(describe(query_, best_.items));
            return outcome == Walk::exhausted;
        }
        if (outcome == Walk::cut) bound_from_above(answer);
        answer.upper = static_cast<int>(first_.items.size());
        if (!request_.sizes_only) answer.witnesses.push_back(describe(query_, first_.items));
        return answer.lower == answer.upper && (request_.goal == Goal::size || answer.upper == forced());
    }

    // With no limit on size, and a completion that has a witness, the tree's first branch ends in one. Witnesses a
    // little above the smallest size are plentiful, so a quarter of the budget more goes to shrinking it.
    void bound_from_above(Answer& answer) {
        constexpr auto unlimited = std::numeric_limits<std::int64_t>::max();
        for (const int item : completion_) set_bit(known_.data(), item);
        tree_.walk(query_.size() + 2, known_, first_, unlimited, /*stoppable=*/false);
        const std::int64_t limit = tree_.work + request_.budget / 4;
        for (int size; (size = static_cast<int>(first_.items.size())) > answer.lower;) {
            const Walk outcome = tree_.walk(size - 1 - forced(), allowed_, first_, limit);
            if (outcome == Walk::exhausted) answer.lower = size;
            if (outcome != Walk::ended) break;
        }
    }

    void list_minimal(Answer& answer) {
        Minimal minimal(query_, request_.min_count, forced_.size(), tree_.work);
        const int size = std::min(request_.max_size, query_.size());
        answer.finished = size < forced() || walk(size, minimal, request_.budget) == Walk::exhausted;
        answer.witnesses = std::move(minimal.witnesses);
        sort_by_size(answer.witnesses);
    }

    Query& query_;
    const Request& request_;
    Tree<Parts> tree_;
    First first_;
    Best best_;
    std::vector<int> forced_, completion_;
    std::vector<Part> known_, allowed_;  // The items of the known cells; those and the unknown cells' values.
};

// One thread's memory, made when first needed and reused from row to row. Narrow rows get a search whose width is
// fixed at compile time.
class Worker {
  public:
    Worker(const Index& index, const Batch& batch, const Request& request, const Run& run)
        : index_(index), batch_(batch), request_(request), run_(run) {}

    Answer answer(std::size_t row) {
        if (Probe::suits(index_, batch_, request_)) {
            if (!probe_) probe_.emplace(index_, run_.kernel);
            if (auto answer = probe_->answer(batch_.codes + row * index_.columns())) return std::move(*answer);
        }
        if (!query_) query_.emplace(index_, run_.kernel);
        // The other goals are about all smallest witnesses, not just any.
        query_->load(batch_, row, request_.goal == Goal::size ? &index_.dominance(run_.kernel) : nullptr);
        if (query_->size() <= 32) return search(up_to_32_);
        if (query_->size() <= 64) return search(up_to_64_);
        return query_->size() <= 128 ? search(up_to_128_) : search(wider_);
    }

  private:
    template <int Parts>
    Answer search(std::unique_ptr<Search<Parts>>& search) {
        if (!search) search = std::make_unique<Search<Parts>>(*query_, request_, run_);
        return search->answer();
    }

    const Index& index_;
    const Batch& batch_;
    const Request& request_;
    const Run& run_;
    std::optional<Probe> probe_;
    std::optional<Query> query_;
    std::unique_ptr<Search<1>> up_to_32_;
    std::unique_ptr<Search<2>> up_to_64_;
    std::unique_ptr<Search<4>> up_to_128_;
    std::unique_ptr<Search<0>> wider_;
};

// Answers the first rows on the caller's thread, within the steps that `run` allows there, and returns how many.
// A search that stays within a budget does not depend on it.
inline std::size_t answer_first_rows(const Index& index, const Batch& batch, Request request, const Run& run,
                                     std::vector<Answer>& answers) {
    // A row that is given up here is searched again, so each gets only a small part of the steps.
    const std::int64_t most_in_all = run.steps_without_thread(), most_per_row = most_in_all / 32;
    const auto reading = static_cast<std::int64_t>(1000 + index.words() * index.columns() / 2);
    if (reading > most_in_all) return 0;
    request.budget = std::min(request.budget, most_per_row);
    Worker worker(index, batch, request, run);
    std::size_t row = 0;
    for (std::int64_t spent = 0; row < batch.rows && spent < most_in_all; spent += reading + answers[row++].work) {
        Answer answer = worker.answer(row);
        if (answer.work > request.budget) break;
        answers[row] = std::move(answer);
    }
    return row;
}

inline std::vector<Answer> find(const Index& index, const Batch& batch, const Request& request, Run& run) {
    std::vector<Answer> answers(batch.rows);
    const std::size_t answered = answer_first_rows(index, batch, request, run, answers);
    if (answered == batch.rows) return answers;
    std::vector<std::unique_ptr<Worker>> workers(run.threads);
    run.for_each(batch.rows, [&](std::size_t row, int thread) {
        if (row < answered) return;
        if (!workers[thread]) workers[thread] = std::make_unique<Worker>(index, batch, request, run);
        answers[row] = workers[thread]->answer(row);
    });
    return answers;
}
