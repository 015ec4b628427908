// The example of a user's own model, against Hagan's formula and QuantLib's SABR grid.
#pragma once

#include "timing.hpp"

inline void race_sabr(const bsnn_engine* engine, unsigned long seed) {
  std::mt19937_64 random(seed);
  const auto uniform = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  Rows rows(5000);
  std::vector<bsnn_parameters> models;
  const size_t judged = 100;
  size_t failures = 0;
  while (models.size() < rows.size()) {
    Row& row = rows[models.size()];
    const double forward = uniform(0.7, 1.4), expiry = std::pow(uniform(0.14, 1.73), 2), alpha = uniform(0.1, 0.5), beta = uniform(0.3, 0.999);
    const double strike = forward * std::exp(uniform(-2.5, 2.5) * alpha * std::pow(forward, beta - 1) * std::sqrt(expiry));
    row.option = {strike < forward ? uint32_t{BSNN_PUT} : uint32_t{BSNN_CALL}, BSNN_EUROPEAN, strike, expiry, {}};
    row.market.spot = forward;
    models.push_back({"sabr", {alpha, beta, uniform(0.1, 1), uniform(-0.8, 0.3)}});
    try {
      if (models.size() <= judged) quantlib::sabr(row, models.back(), 5, 20, 10)();
    } catch (const std::exception&) {
      models.pop_back(), ++failures;
    }
  }
  const Book book(rows);
  bsnn_engine* solver = nullptr;
  bsnn_engine_with_solver(engine, BSNN_SOLVER_ALWAYS, &solver);
  Prices truth(judged);
  const auto batch = [&](const bsnn_engine* by, Prices& prices) {
    bsnn_own_price_batch(by, prices.size(), book.options.data(), book.markets.data(), models.data(), prices.data(), nullptr);
  };
  const double solving = seconds_of([&] { batch(solver, truth); }) / truth.size();
  bsnn_engine_free(solver);

  Heat heat("SABR, against bsnn's solver, without " + std::to_string(failures) + " rows on which QuantLib's grid fails", engine, rows, truth);
  const auto model = [&](const Row& row) { return models[&row - rows.data()]; };
  heat.peer("FdSabrVanillaEngine, 50 x 400 x 50", [&](const Row& row) { return quantlib::sabr(row, model(row), 50, 400, 50); });
  heat.peer("FdSabrVanillaEngine, 25 x 100 x 25", [&](const Row& row) { return quantlib::sabr(row, model(row), 25, 100, 25); });
  heat.peer("Hagan's formula", [&](const Row& row) { return quantlib::hagan(row, model(row)); });
  heat.call("bsnn_own_price", [&](Prices& prices) {
    for (size_t i = 0; i < rows.size(); ++i) bsnn_own_price(engine, &book.options[i], &book.markets[i], &models[i], &prices[i]);
  });
  heat.call("bsnn_own_price_batch", [&](Prices& prices) { batch(engine, prices); });
  std::printf("%-44s %12.0f\n", "the solver", 1e9 * solving);

  const bsnn_parameters wild{"sabr", {0.4, 0.3, 0.6, -0.3}};
  std::printf("\nThe density at three years, for a forward of 1, alpha 0.4, beta 0.3, nu 0.6 and rho -0.3\n%8s %9s %9s\n", "strike", "bsnn", "Hagan");
  for (const double strike : {0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0}) {
    double ours = 0, theirs = 0;
    for (const int side : {-1, 0, 1}) {
      Row row;
      row.option = {BSNN_PUT, BSNN_EUROPEAN, strike * (1 + 0.05 * side), 3, {}}, row.market.spot = 1;
      double price, weight = (side ? 1 : -2) / std::pow(0.05 * strike, 2);
      bsnn_own_price(engine, &row.option, &row.market, &wild, &price);
      ours += weight * price, theirs += weight * quantlib::hagan(row, wild)();
    }
    std::printf("%8.2f %9.3f %9.3f\n", strike, ours, theirs);
  }
}
