// Times contestants on one set of rows, and prints a line for each.
#pragma once

#include <algorithm>
#include <cstdio>
#include <utility>

#include "../stopwatch.hpp"
#include "quantlib.hpp"

using Prices = std::vector<double>;

inline Prices prices_of(const Rows& rows, const std::function<Pricer(const Row&)>& make) {
  Prices prices;
  for (const Row& row : rows) prices.push_back(make(row)());
  return prices;
}

class Heat {
 public:
  // `truth` may cover only the first rows. Errors, and QuantLib's times, are taken on those.
  Heat(const std::string& title, const bsnn_engine* engine, const Rows& rows, Prices truth)
      : engine_(engine), rows_(rows), book_(rows), truth_(std::move(truth)), prices_(rows.size()), quotes_(rows.size()) {
    std::printf("\n%s\n%-44s %12s %9s %9s %9s\n", title.c_str(), "", "ns a row", "speed-up", "rms", "max");
  }

  // The first peer is the one that speed-ups are measured against.
  void peer(const std::string& name, const std::function<Pricer(const Row&)>& make) {
    std::vector<Pricer> pricers;
    for (size_t i = 0; i < truth_.size(); ++i) pricers.push_back(make(rows_[i]));
    const double seconds = best_seconds([&] { std::transform(pricers.begin(), pricers.end(), prices_.begin(), [](const Pricer& price) { return price(); }); });
    if (baseline_ == 0) baseline_ = seconds / truth_.size();
    print(name, seconds / truth_.size());
  }

  void single_calls(const std::string& note = "") {
    time("bsnn_price" + note, [&] { each([&](size_t i) { bsnn_price(engine_, &book_.options[i], &book_.markets[i], &prices_[i]); }); });
    time("bsnn_greeks" + note, [&] {
      each([&](size_t i) {
        bsnn_greeks(engine_, &book_.options[i], &book_.markets[i], &quotes_[i]);
        prices_[i] = quotes_[i].price;
      });
    });
  }

  // Any other way to fill in the prices.
  void call(const std::string& name, const std::function<void(Prices&)>& fill) {
    time(name, [&] { fill(prices_); });
  }

  void batch_calls() {
    const size_t count = rows_.size();
    time("bsnn_price_batch", [&] { bsnn_price_batch(engine_, count, book_.options.data(), book_.markets.data(), prices_.data(), nullptr); });
    time("bsnn_greeks_batch", [&] { bsnn_greeks_batch(engine_, count, book_.options.data(), book_.markets.data(), quotes_.data(), nullptr); });
  }

  void single_calls_with_solver() {
    bsnn_engine* solver = nullptr;
    bsnn_engine_with_solver(engine_, BSNN_SOLVER_ALWAYS, &solver);
    const bsnn_engine* usual = std::exchange(engine_, solver);
    single_calls(", solver forced");
    engine_ = usual;
    bsnn_engine_free(solver);
  }

  // Each call timed alone, so the figures include one reading of the clock.
  void latency() {
    std::vector<double> times;
    for (int round = 0; round < 10; ++round) {
      each([&](size_t i) { times.push_back(seconds_of([&] { bsnn_price(engine_, &book_.options[i], &book_.markets[i], &prices_[i]); })); });
    }
    std::sort(times.begin(), times.end());
    std::printf("bsnn_price latency: median %.0f ns, p99 %.0f ns\n", 1e9 * times[times.size() / 2], 1e9 * times[times.size() * 99 / 100]);
  }

  void implied_vols() {
    const size_t count = rows_.size();
    Prices vols(count);
    bsnn_price_batch(engine_, count, book_.options.data(), book_.markets.data(), prices_.data(), nullptr);
    const double alone = best_seconds([&] { each([&](size_t i) { bsnn_implied_vol(engine_, &book_.options[i], &book_.markets[i], prices_[i], &vols[i]); }); });
    const double together = best_seconds([&] { bsnn_implied_vol_batch(engine_, count, book_.options.data(), book_.markets.data(), prices_.data(), vols.data(), nullptr); });
    std::printf("%-44s %12.0f\n%-44s %12.0f\n", "bsnn_implied_vol", 1e9 * alone / count, "bsnn_implied_vol_batch", 1e9 * together / count);
  }

 private:
  template <class Call>
  void each(Call call) {
    for (size_t i = 0; i < rows_.size(); ++i) call(i);
  }

  template <class Work>
  void time(const std::string& name, Work work) {
    print(name, best_seconds(work) / rows_.size());
  }

  // Errors are shares of max(spot, strike).
  void print(const std::string& name, double seconds) const {
    double squares = 0, worst = 0;
    for (size_t i = 0; i < truth_.size(); ++i) {
      const double error = std::abs(prices_[i] - truth_[i]) / std::max(rows_[i].market.spot, rows_[i].option.strike);
      squares += error * error;
      worst = std::max(worst, error);
    }
    std::printf("%-44s %12.0f %9.3g %9.1e %9.1e\n", name.c_str(), 1e9 * seconds, baseline_ / seconds, std::sqrt(squares / truth_.size()), worst);
    std::fflush(stdout);
  }

  const bsnn_engine* engine_;
  const Rows& rows_;
  Book book_;
  Prices truth_, prices_;
  std::vector<bsnn_quote> quotes_;
  double baseline_ = 0;
};
