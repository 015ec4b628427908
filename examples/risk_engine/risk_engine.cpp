// A small risk engine: fully revalues 10,000 positions under spot, vol and rate scenarios, on all
// cores with one shared engine.
//
// Usage: risk_engine [SCENARIOS [SHARE_WITH_CASH_DIVIDENDS]]
#include <algorithm>
#include <array>
#include <atomic>
#include <bsnn.hpp>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <numeric>
#include <random>
#include <thread>

namespace {

constexpr std::size_t kPositions = 10'000, kUnderlyings = 10;

struct Book {
  std::vector<bsnn::Option> options;
  std::vector<bsnn::Market> markets;
  std::vector<double> shares;
  std::array<std::vector<bsnn::Dividend>, kUnderlyings> dividends;
};

struct Scenario {
  std::array<double, kUnderlyings> spot_factors;
  double vol_factor, rate_shift;
};

// Position i is on underlying i % kUnderlyings. Fills `book` in place, since markets point into it.
void draw_book(Book& book, double share_with_dividends, std::mt19937_64& random) {
  const auto even = [&](double low, double high) { return std::uniform_real_distribution<>(low, high)(random); };
  for (std::size_t i = 0; i < kPositions; ++i) {
    const std::size_t underlying = i % kUnderlyings;
    bsnn::Market market;
    market.spot = 40.0 + 20.0 * underlying;
    market.rate = 0.04;
    market.vol = even(0.15, 0.6);
    if (underlying < share_with_dividends * kUnderlyings) {
      auto& cash = book.dividends[underlying];
      while (cash.size() < 8) cash.push_back({0.1 + 0.25 * cash.size(), 0.006 * market.spot});
      market.set_dividends(cash);
    } else {
      market.dividend_yield = 0.005 * (underlying % 5);
    }
    book.markets.push_back(market);
    book.options.emplace_back(even(0, 1) < 0.5 ? bsnn::Type::call : bsnn::Type::put, even(0, 1) < 0.7 ? bsnn::Exercise::american : bsnn::Exercise::european,
                              market.spot * even(0.7, 1.3), even(0.02, 2));
    book.shares.push_back(100 * std::round(even(-20, 20)));
  }
}

// A day's moves, with a market factor that also drives vols.
Scenario draw_scenario(std::mt19937_64& random) {
  std::normal_distribution<> normal;
  const double market = normal(random);
  Scenario scenario{{}, std::exp(0.05 * (normal(random) - market)), 0.0007 * normal(random)};
  for (double& factor : scenario.spot_factors) factor = std::exp(0.012 * (market + normal(random)));
  return scenario;
}

template <class Value>
void require_good(const bsnn::Batch<Value>& batch) {
  if (batch.status != BSNN_OK) throw bsnn::Error(batch.status, bsnn_status_text(batch.status));
}

// Prints today's Greeks and methods, and returns the book's value.
double report_today(const bsnn::Engine& engine, const Book& book) {
  const auto quotes = engine.greeks(book.options, book.markets);
  require_good(quotes);
  std::array<std::array<double, 6>, kUnderlyings> totals{};
  std::array<std::size_t, 4> served{};
  for (std::size_t i = 0; i < kPositions; ++i) {
    const bsnn::Quote& quote = quotes.values[i];
    const std::array greeks{quote.price, quote.delta, quote.gamma, quote.vega, quote.theta, quote.rho};
    for (std::size_t k = 0; k < greeks.size(); ++k) totals[i % kUnderlyings][k] += book.shares[i] * greeks[k];
    ++served[quote.method];
  }
  std::printf("underlying %12s %12s %12s %12s %12s %12s\n", "value", "delta", "gamma", "vega", "theta", "rho");
  double value = 0;
  for (std::size_t underlying = 0; underlying < kUnderlyings; ++underlying) {
    std::printf("%10zu", underlying);
    for (const double total : totals[underlying]) std::printf(" %12.0f", total);
    std::printf("\n");
    value += totals[underlying][0];
  }
  std::printf("positions served: %zu exact, %zu network, %zu solver\n", served[BSNN_METHOD_EXACT], served[BSNN_METHOD_NETWORK], served[BSNN_METHOD_SOLVER]);
  return value;
}

// The book's value under each scenario.
std::vector<double> revalue(const bsnn::Engine& engine, const Book& book, const std::vector<Scenario>& scenarios) {
  std::vector<double> values(scenarios.size());
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    std::vector<bsnn::Market> markets = book.markets;
    bsnn::Batch<double> prices;
    for (std::size_t index; (index = next++) < scenarios.size();) {
      const Scenario& scenario = scenarios[index];
      for (std::size_t i = 0; i < kPositions; ++i) {
        markets[i].spot = book.markets[i].spot * scenario.spot_factors[i % kUnderlyings];
        markets[i].vol = book.markets[i].vol * scenario.vol_factor;
        markets[i].rate = book.markets[i].rate + scenario.rate_shift;
      }
      prices = engine.price(book.options, markets, std::move(prices));
      require_good(prices);
      values[index] = std::inner_product(book.shares.begin(), book.shares.end(), prices.values.begin(), 0.0);
    }
  };
  std::vector<std::future<void>> workers(std::max(1u, std::thread::hardware_concurrency()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  return values;
}

}  // namespace

int main(int argc, char** argv) try {
  const bsnn::Engine engine;
  std::mt19937_64 random(1);
  Book book;
  draw_book(book, argc > 2 ? std::stod(argv[2]) : 0.0, random);
  std::vector<Scenario> scenarios(argc > 1 ? std::max(1, std::stoi(argv[1])) : 1000);
  for (Scenario& scenario : scenarios) scenario = draw_scenario(random);
  const double today = report_today(engine, book);

  const auto start = std::chrono::steady_clock::now();
  std::vector<double> values = revalue(engine, book, scenarios);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  std::sort(values.begin(), values.end());
  const std::size_t tail = std::max<std::size_t>(1, values.size() / 100);
  std::printf("99%% VaR %.0f, expected shortfall %.0f\n", today - values[tail - 1], today - std::accumulate(values.begin(), values.begin() + tail, 0.0) / tail);
  std::printf("%zu prices in %.2f s\n", kPositions * scenarios.size(), took.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
