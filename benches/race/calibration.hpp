// Heston's calibration, against QuantLib's.
#pragma once

#include "timing.hpp"

// The chain's implied vols under these parameters, as bsnn's solver prices it.
inline Prices vols_under(const bsnn_engine* engine, const Rows& chain, const bsnn_heston& heston) {
  Book book(chain);
  bsnn_engine* solver = nullptr;
  bsnn_engine_with_solver(engine, BSNN_SOLVER_ALWAYS, &solver);
  Prices prices(chain.size()), vols(chain.size());
  for (bsnn_market& market : book.markets) market.heston = &heston, market.vol = 0;
  bsnn_price_batch(solver, chain.size(), book.options.data(), book.markets.data(), prices.data(), nullptr);
  bsnn_implied_vol_batch(solver, chain.size(), book.options.data(), book.markets.data(), prices.data(), vols.data(), nullptr);
  bsnn_engine_free(solver);
  return vols;
}

// Ten expiries, and fifty strikes within two deviations, each at the vol that `truth` gives it.
inline Rows made_chain(const bsnn_engine* engine, const bsnn_heston& truth) {
  Rows chain;
  for (const int days : {30, 60, 91, 122, 182, 273, 365, 547, 730, 1095}) {
    for (int step = 0; step < 50; ++step) {
      Row& row = chain.emplace_back();
      const double expiry = days / 365.0, strike = 100 * std::exp((step / 49.0 * 3.5 - 2) * std::sqrt(total_variance(truth, expiry)));
      row.option = {strike < 100 ? uint32_t{BSNN_PUT} : uint32_t{BSNN_CALL}, BSNN_EUROPEAN, strike, expiry, {}};
      row.market.spot = 100, row.market.rate = 0.03, row.market.dividend_yield = 0.01;
    }
  }
  const Prices vols = vols_under(engine, chain, truth);
  for (size_t i = 0; i < chain.size(); ++i) chain[i].market.vol = vols[i];
  return chain;
}

// Each row's vol is its quote.
inline void race_calibration(const bsnn_engine* engine, const Rows& chain) {
  const Book book(chain);
  Prices vols;
  for (const Row& row : chain) vols.push_back(row.market.vol);
  const auto report = [&](const char* name, const std::function<bsnn_heston()>& calibrate) {
    bsnn_heston fitted;
    const double seconds = best_seconds([&] { fitted = calibrate(); });
    double squares = 0;
    const Prices refitted = vols_under(engine, chain, fitted);
    for (size_t i = 0; i < vols.size(); ++i) squares += std::pow(refitted[i] - vols[i], 2);
    std::printf("%-44s %9.2f ms %9.3f bp\n", name, 1e3 * seconds, 1e4 * std::sqrt(squares / vols.size()));
  };
  const bsnn_heston start{0.1, 1.5, 0.1, 0.5, -0.5};
  std::printf("\nCalibration to %zu quotes from one start, and the rms error in implied vol as the solver prices the fit\n", chain.size());
  report("QuantLib, OptimalCV 32 nodes, errors in price", quantlib::calibration(chain, vols, start, false));
  report("the same, errors in vol", quantlib::calibration(chain, vols, start, true));
  report("bsnn_calibrate", [&] {
    const bsnn_chain quotes{chain.size(), book.options.data(), book.markets.data(), vols.data(), nullptr, &start, BSNN_QUOTES_VOLS, {}};
    bsnn_calibration result;
    bsnn_calibrate(engine, &quotes, &result, nullptr, nullptr);
    return result.heston;
  });
}
