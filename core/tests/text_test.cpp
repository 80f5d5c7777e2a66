// The loops over text against a regular expression and a plain loop, on cells that end where their buffer does.
#include "text.hpp"

#include <random>
#include <regex>
#include <string>

#include "check.hpp"

namespace {

int expected_places(const std::string& cell) {
    static const std::regex whole("0|-?[1-9][0-9]{0,17}"), decimal("-?(0|[1-9][0-9]{0,14})\\.([0-9]+)"),
        exponent("-?(0|[1-9][0-9]{0,14})(\\.[0-9]+)?[eE][-+]?[0-9]{1,3}");
    std::smatch parts;
    if (std::regex_match(cell, whole)) return 0;
    if (std::regex_match(cell, exponent)) return unseen::kExponent;
    if (!std::regex_match(cell, parts, decimal)) return unseen::kUnread;
    std::string digits = parts.str(1) + parts.str(2);
    digits.erase(0, digits.find_first_not_of('0'));
    return digits.size() > 17 || (digits.empty() && cell[0] == '-') ? unseen::kUnread : parts.length(2);
}

}  // namespace

int main() {
    const std::vector<std::string> pieces{"0", "0", "7", "12", "90817263", "00000000", "1234:678",
                                          ".", ".", "-", "e",  "E+",       "\xff"};
    std::mt19937 random(1);
    for (int round = 0; round < 20000; ++round) {
        std::string cell;
        for (int left = random() % 6; left; --left) cell += pieces[random() % pieces.size()];
        const std::vector<std::uint8_t> bytes(cell.begin(), cell.end());
        const std::vector<std::int64_t> offsets{0, std::ssize(bytes)};
        check(unseen::number_shapes(bytes, offsets, '.').places[0] == expected_places(cell), cell);

        std::vector<std::int64_t> zeros;
        for (std::size_t place = 0; place < cell.size(); ++place)
            if (cell[place] == '0') zeros.push_back(place);
        check(unseen::places_of(bytes, '0') == zeros, cell);
    }
}
