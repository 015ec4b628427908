// The options that the race prices.
#pragma once

#include <bsnn.h>

#include <cmath>
#include <fstream>
#include <map>
#include <optional>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// QuantLib counts whole days, so every option is rescaled to expire in this many. Prices depend on
// time only through products such as rate x expiry, so nothing changes.
constexpr int kDays = 3650;

struct Row {
  bsnn_option option{};
  bsnn_market market{};
  std::vector<bsnn_dividend> dividends;
  std::optional<bsnn_heston> heston;
};
using Rows = std::vector<Row>;

// Rows as the arrays that libbsnn takes. It points into `rows`.
struct Book {
  std::vector<bsnn_option> options;
  std::vector<bsnn_market> markets;

  explicit Book(const Rows& rows) {
    for (const Row& row : rows) {
      options.push_back(row.option);
      markets.push_back(row.market);
      markets.back().dividends = row.dividends.data();
      markets.back().dividend_count = row.dividends.size();
      markets.back().heston = row.heston ? &*row.heston : nullptr;
    }
  }
};

inline double total_variance(const bsnn_heston& h, double expiry) {
  return h.long_variance * expiry - (h.variance - h.long_variance) * std::expm1(-h.mean_reversion * expiry) / h.mean_reversion;
}

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  // From the Black-Scholes box, but for the cases with two boundaries, which QuantLib refuses.
  Row american() {
    for (;;) {
      Row row = contract(BSNN_AMERICAN, std::pow(even(0.011, std::sqrt(5.0)), 2), -0.02, 0.12);
      bsnn_market& market = row.market;
      market.vol = log_even(0.05, 1.5);
      market.spot = 100 * std::exp(even(-2, 2) * std::min(market.vol * std::sqrt(row.option.expiry), 1.15));
      const bool put = row.option.type == BSNN_PUT;
      const double earned = put ? market.rate : market.dividend_yield, paid = put ? market.dividend_yield : market.rate;
      if (!(paid < earned && earned < 0)) return row;
    }
  }

  // A single stock with four even dividends of 0.25% to 2% of the spot.
  Row with_dividends() {
    Row row = contract(BSNN_AMERICAN, even(0.75, 2), 0, 0.08);
    row.market.dividend_yield = 0;
    row.market.vol = log_even(0.15, 0.6);
    row.market.spot = even(80, 120);
    const double first = even(0.01, 0.24), amount = even(0.0025, 0.02) * row.market.spot;
    for (int quarter = 0; quarter < 4; ++quarter) {
      row.dividends.push_back({std::round((first + 0.25 * quarter) * kDays) / kDays * row.option.expiry, amount});
    }
    return row;
  }

  // From the Heston box.
  Row heston(uint32_t exercise) {
    const bool european = exercise == BSNN_EUROPEAN;
    Row row = contract(exercise, std::pow(even(0.14, std::sqrt(3.0)), 2), european ? -0.02 : 0, european ? 0.12 : 0.1);
    const bsnn_heston h{std::pow(even(0.1, 0.7), 2), even(0.2, 5), std::pow(even(0.1, 0.6), 2), even(0.1, 1), even(-0.95, 0.3)};
    row.market.spot = 100 * std::exp(even(-2.5, 2.5) * std::sqrt(total_variance(h, row.option.expiry)));
    row.heston = h;
    return row;
  }

  template <class One>
  static Rows many(size_t count, One one) {
    Rows rows;
    while (rows.size() < count) rows.push_back(one());
    return rows;
  }

 private:
  // Half the rows at a positive rate have no yield, as in a real book.
  Row contract(uint32_t exercise, double expiry, double lowest_rate, double highest_rate) {
    Row row;
    row.option = {even(0, 1) < 0.5 ? uint32_t{BSNN_CALL} : uint32_t{BSNN_PUT}, exercise, 100, expiry, {}};
    row.market.rate = even(lowest_rate, highest_rate);
    row.market.dividend_yield = row.market.rate > 0 && even(0, 1) < 0.5 ? 0 : even(lowest_rate, highest_rate);
    return row;
  }
  double even(double low, double high) { return std::uniform_real_distribution<>(low, high)(random_); }
  double log_even(double low, double high) { return std::exp(even(std::log(low), std::log(high))); }

  std::mt19937_64 random_;
};

// Rows from a plain CSV file with the columns of `bsnn price`, without cash dividends.
inline Rows read_rows(const std::string& path) {
  std::ifstream file(path);
  std::string header, line;
  if (!std::getline(file, header)) throw std::runtime_error("cannot read " + path);
  Rows rows;
  while (std::getline(file, line)) {
    std::map<std::string, std::string> cells;
    std::istringstream names(header), values(line);
    for (std::string name, value; std::getline(names, name, ',') && std::getline(values, value, ',');) cells[name] = value;
    const auto number = [&](const char* name) { return std::stod(cells.at(name)); };
    Row& row = rows.emplace_back();
    row.option = {cells.at("type") == "call" ? uint32_t{BSNN_CALL} : uint32_t{BSNN_PUT},
                  cells.at("exercise") == "european" ? uint32_t{BSNN_EUROPEAN} : uint32_t{BSNN_AMERICAN}, number("strike"), number("expiry"), {}};
    row.market.spot = number("spot");
    row.market.rate = number("rate");
    row.market.dividend_yield = number("dividend_yield");
    if (cells.count("variance")) {
      row.heston = {number("variance"), number("mean_reversion"), number("long_variance"), number("vol_of_vol"), number("correlation")};
    } else {
      row.market.vol = number("vol");
    }
  }
  return rows;
}
