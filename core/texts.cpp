#include "texts.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace unseen {
namespace {

static_assert(std::endian::native == std::endian::little);

std::uint64_t word_at(const char* place) {
    std::uint64_t word;
    std::memcpy(&word, place, sizeof word);
    return word;
}

std::uint64_t mixed(std::uint64_t word) {  // One to one.
    word = (word ^ word >> 32) * 0x9E3779B97F4A7C15;
    return (word ^ word >> 29) * 0xBF58476D1CE4E5B9;
}

// Two texts of under eight bytes have one hash only if they are equal.
std::uint64_t hash_of(std::string_view text, std::size_t room) {
    const std::size_t size = text.size();
    if (size < 8) {
        std::uint64_t word = 0;
        if (room >= 8)
            word = word_at(text.data()) & ((std::uint64_t{1} << 8 * size) - 1);
        else
            text.copy(reinterpret_cast<char*>(&word), size);
        return mixed(word | std::uint64_t{size} << 56);
    }
    std::uint64_t hash = size;
    for (std::size_t i = 0; i + 8 < size; i += 8) hash = mixed(hash ^ word_at(&text[i]));
    return mixed(hash ^ word_at(&text[size - 8]));
}

// Texts that are put end to end.
struct Gathered {
    std::string bytes;
    std::vector<std::int64_t> offsets{0};

    void add(std::string_view text) { offsets.push_back(std::ssize(bytes.append(text))); }
    std::size_t size() const { return offsets.size() - 1; }
    Texts::Piece piece() const { return {bytes.data(), offsets}; }
    Texts finish() && {
        const auto owner = std::make_shared<Gathered>(std::move(*this));
        return {{owner->piece()}, owner->size(), owner};
    }
};

// Numbers the distinct texts, in a table with open addressing that is at most a quarter full.
class Numbering {
  public:
    Gathered distinct;

    std::int32_t number(std::string_view text, std::size_t room) {
        const std::uint64_t hash = hash_of(text, room);
        for (std::size_t place = hash >> shift_; slots_[place] >= 0; place = next(place)) {
            const std::int32_t known = slots_[place];
            if (hashes_[known] != hash) continue;
            const std::string_view other = distinct.piece()[known];
            if (text.size() < 8 ? other.size() < 8 : other == text) return known;
        }
        return add(text, hash);
    }

  private:
    int shift_ = 64 - 10;
    std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(1 << 10, -1);
    std::vector<std::uint64_t> hashes_;

    std::size_t next(std::size_t place) const { return (place + 1) & (slots_.size() - 1); }

    std::int32_t add(std::string_view text, std::uint64_t hash) {
        std::size_t unplaced = hashes_.size();
        distinct.add(text);
        hashes_.push_back(hash);
        if (4 * hashes_.size() > slots_.size()) slots_.assign(4 * slots_.size(), -1), shift_ -= 2, unplaced = 0;
        for (; unplaced < hashes_.size(); ++unplaced) {
            std::size_t place = hashes_[unplaced] >> shift_;
            while (slots_[place] >= 0) place = next(place);
            slots_[place] = static_cast<std::int32_t>(unplaced);
        }
        return static_cast<std::int32_t>(hashes_.size() - 1);
    }
};

// As signed, so that a byte beyond ASCII is below every other.
std::int8_t least_byte(std::string_view bytes) {
    std::uint8_t least = 255;
    for (const char byte : bytes) least = std::min<std::uint8_t>(least, byte ^ 128);
    return static_cast<std::int8_t>(least ^ 128);
}

// Adds the characters beyond ASCII that are not yet `known`.
void add_characters(std::string_view bytes, std::vector<bool>& known, std::vector<char32_t>& characters) {
    for (std::size_t start = 0; start < bytes.size(); start += 64) {
        char run[64 + 4] = {};
        bytes.copy(run, sizeof run, start);
        std::uint64_t leads = 0;
        for (int i = 0; i < 64; i += 8) {
            const std::uint64_t word = word_at(run + i);
            leads |= ((word >> 7 & word >> 6 & 0x0101010101010101) * 0x0102040810204080 >> 56) << i;
        }
        for (; leads; leads &= leads - 1) {
            const auto* lead = reinterpret_cast<const std::uint8_t*>(run) + std::countr_zero(leads);
            const int length = 2 + (lead[0] >= 0xE0) + (lead[0] >= 0xF0);
            const char32_t padded = (lead[0] & 0x7F >> length) << 18 | (lead[1] & 63) << 12 | (lead[2] & 63) << 6;
            const char32_t character = (padded | (lead[3] & 63)) >> 6 * (4 - length);
            if (character >= known.size()) known.resize(2 * character + 1);
            if (!known[character]) known[character] = true, characters.push_back(character);
        }
    }
}

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Past the first `telling` bytes, all digits count as one, but for a zero that no digit precedes.
void find_by_shape(const Texts& texts, auto may_fit, std::size_t telling, const Accept& accept) {
    Numbering shapes;
    std::string shape;
    for (const Texts::Piece piece : texts.pieces) {
        for (std::size_t row = 0; row + 1 < piece.offsets.size(); ++row) {
            const std::string_view text = piece[row];
            if (!may_fit(text)) continue;
            shape.resize(std::max(shape.size(), text.size() + 8));
            bool in_number = false;
            for (std::size_t i = 0; i < text.size(); in_number = is_digit(text[i++]))
                shape[i] = (i >= telling) & is_digit(text[i]) & (in_number | (text[i] != '0')) ? '1' : text[i];
            const std::size_t known = shapes.distinct.size();
            shapes.number({shape.data(), text.size()}, shape.size());
            if (shapes.distinct.size() > known && accept({shape.data(), text.size()})) return;
        }
    }
}

}  // namespace

Texts take(const Texts& texts, std::span<const std::int64_t> rows) {
    Gathered taken;
    auto piece = texts.pieces.begin();
    std::int64_t start = 0;
    for (const std::int64_t row : rows) {
        for (; row - start >= std::ssize(piece->offsets) - 1; ++piece) start += std::ssize(piece->offsets) - 1;
        taken.add((*piece)[row - start]);
    }
    return std::move(taken).finish();
}

std::vector<std::uint64_t> hashes_of(const Texts& texts) {
    std::vector<std::uint64_t> hashes(texts.size);
    texts.each([&](std::size_t row, std::string_view text, std::size_t room) { hashes[row] = hash_of(text, room); });
    return hashes;
}

std::optional<Repeats> repeats(const Texts& texts, std::size_t rows, std::size_t most) {
    Numbering numbering;
    std::vector<std::int32_t> index;
    index.reserve(texts.size);
    for (const Texts::Piece piece : texts.pieces) {
        for (std::size_t i = 0; i + 1 < piece.offsets.size(); ++i) {
            index.push_back(numbering.number(piece[i], piece.offsets.back() - piece.offsets[i]));
            if (static_cast<std::size_t>(index.back()) >= most && index.size() <= rows) return std::nullopt;
        }
    }
    return Repeats{std::move(numbering.distinct).finish(), std::move(index)};
}

Glance glance(const Texts& texts) {
    Glance found;
    std::array<bool, 256> starts{}, ends{};
    bool has_empty = false;
    texts.each([&](std::size_t, std::string_view text, std::size_t) {
        if (text.empty())
            has_empty = true;
        else
            starts[static_cast<std::uint8_t>(text.front())] = ends[static_cast<std::uint8_t>(text.back())] = true;
    });
    found.has_empty = has_empty;
    for (int byte = 0; byte < 256; ++byte) {
        if (starts[byte]) found.initials += static_cast<char>(byte);
        found.has_padding |= byte <= ' ' && (starts[byte] || ends[byte]);
    }
    std::vector<bool> known;
    for (const Texts::Piece piece : texts.pieces)
        if (least_byte(piece.whole()) < 0) add_characters(piece.whole(), known, found.beyond_ascii);
    return found;
}

std::optional<Packed> packed(const Texts& texts, std::size_t widest) {
    std::size_t width = 1;
    for (const Texts::Piece piece : texts.pieces) {
        for (std::size_t i = 0; i + 1 < piece.offsets.size(); ++i) width = std::max(width, piece[i].size());
        if (width > widest || least_byte(piece.whole()) < ' ') return std::nullopt;
    }
    Packed found{std::vector<std::uint8_t>(width * texts.size), width};
    char* const bytes = reinterpret_cast<char*>(found.bytes.data());
    texts.each([=](std::size_t row, std::string_view text, std::size_t) { text.copy(bytes + row * width, width); });
    return found;
}

void find_marked_number(const Texts& texts, const Accept& accept) {
    // The signs beyond ASCII that a number may hold start with C2 or E2.
    static constexpr auto kFits = [] {
        std::array<bool, 256> fits{};
        for (const char byte : std::string_view("0123456789.,+-eE()$%' \xC2\xE2")) fits[byte & 255] = true;
        std::fill(&fits[0x80], &fits[0xC0], true);
        return fits;
    }();
    const auto may_fit = [](std::string_view text) {
        bool marked = false;
        for (const char byte : text) {
            if (!kFits[byte & 255]) return false;
            marked |= (byte == '.') | (byte == ',');
        }
        return marked;
    };
    find_by_shape(texts, may_fit, 0, accept);
}

void find_year_last(const Texts& texts, const Accept& accept) {
    const auto may_fit = [](std::string_view text) {
        std::size_t place = 0;
        for (int part = 0; part < 2; ++part, ++place) {
            int digits = 0;  // Any character beyond ASCII may be one.
            for (; place < text.size() && (is_digit(text[place]) || text[place] & 128); ++place)
                if ((digits += (text[place] & 0xC0) != 0x80) > 2) return false;
            if (!digits || place == text.size() || (text[place] != '-' && text[place] != '/')) return false;
        }
        return true;
    };
    find_by_shape(texts, may_fit, std::string_view("31/12").size(), accept);
}

}  // namespace unseen
