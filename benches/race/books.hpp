// The time of one band, beside that of its legs' Greeks.
#pragma once

#include "timing.hpp"

inline void time_books(const bsnn_engine* engine, const Rows& drawn) {
  std::printf("\nOne band for a book of flat Americans, in ns\n%8s %12s %12s\n", "legs", "Greeks", "band");
  for (const size_t count : {1, 7, 100, 10000}) {
    bsnn_market market{};
    market.spot = 100, market.rate = 0.04, market.dividend_yield = 0.01;
    std::vector<bsnn_leg> legs;
    std::vector<bsnn_option> options;
    std::vector<bsnn_market> markets;
    for (size_t i = 0; i < 10000; ++i) {
      const Row& row = drawn[i % drawn.size()];
      legs.push_back({row.option, row.market.vol, i % 2 ? 10.0 : -12.0});
      legs.back().option.strike *= 100 / row.market.spot, market.vol = row.market.vol;
      options.push_back(legs.back().option), markets.push_back(market);
    }
    const bsnn_trading trading{0.0005, 0, 1e-6, 1 / 252.0, 0, 0, {}};
    std::vector<bsnn_quote> quotes(count);
    bsnn_book_band band;
    const size_t books = legs.size() / count;
    const auto each = [&](auto call) {
      return 1e9 / books * best_seconds([&] {
        for (size_t first = 0; first < books * count; first += count)
          if (call(first) != BSNN_OK) throw std::runtime_error("a book was refused");
      });
    };
    const double greeks = each([&](size_t first) { return bsnn_greeks_batch(engine, count, &options[first], &markets[first], quotes.data(), nullptr); });
    std::printf("%8zu %12.0f %12.0f\n", count, greeks, each([&](size_t first) { return bsnn_hedge_book(engine, count, &legs[first], &market, &trading, &band); }));
  }
}
