// Reads what `bsnn price` made of the shared cases, and checks that the C functions and the C++
// wrapper give the same bits. Then it tries the rest of the wrapper.
#undef NDEBUG
#include <bsnn.hpp>
#include <cassert>
#include <cmath>
#include <iostream>
#include <map>
#include <sstream>

namespace {

using Cells = std::map<std::string, std::string>;

template <class Call>
std::string failure_of(Call call) {
  try {
    call();
  } catch (const bsnn::Error& error) {
    return error.what();
  }
  return "";
}

void check_case(const bsnn::Engine& engine, const Cells& cells) {
  const auto number = [&](const char* name) { return cells.at(name).empty() ? 0.0 : std::stod(cells.at(name)); };
  const bsnn::Option option(cells.at("type") == "call" ? bsnn::Type::call : bsnn::Type::put,
                            cells.at("exercise") == "european" ? bsnn::Exercise::european : bsnn::Exercise::american, number("strike"), number("expiry"));
  const bsnn::Heston heston{number("variance"), number("mean_reversion"), number("long_variance"), number("vol_of_vol"), number("correlation")};
  std::vector<bsnn::Dividend> dividends;
  std::istringstream pairs(cells.at("dividends"));
  char colon;
  for (bsnn::Dividend cash; pairs >> cash.time >> colon >> cash.amount;) dividends.push_back(cash);
  bsnn::Market market;
  market.spot = number("spot");
  market.rate = number("rate");
  market.dividend_yield = number("dividend_yield");
  market.vol = number("vol");
  market.heston = cells.at("variance").empty() ? nullptr : &heston;
  market.set_dividends(dividends);

  bsnn_quote from_c;
  const bsnn_status status = bsnn_greeks(engine.get(), &option, &market, &from_c);
  const auto batch = engine.greeks(std::vector(3, option), std::vector(3, market));
  assert(batch.statuses[2] == status && (status == BSNN_OK) == (cells.at("status") == "ok"));
  if (status != BSNN_OK) {
    assert(std::isnan(batch.values[0].price) && failure_of([&] { engine.price(option, market); }) == bsnn::text(status));
    return;
  }
  for (const bsnn_quote& quote : {from_c, bsnn_quote(engine.greeks(option, market)), bsnn_quote(batch.values[1])}) {
    assert(quote.price == number("price") && quote.delta == number("delta") && quote.gamma == number("gamma") && quote.vega == number("vega"));
    assert(quote.theta == number("theta") && quote.rho == number("rho") && quote.dividend_rho == number("dividend_rho"));
  }
}

void check_the_rest(const bsnn::Engine& engine) {
  const bsnn::Option put(bsnn::Type::put, bsnn::Exercise::american, 40, 1);
  bsnn::Market market;
  market.spot = 36, market.rate = 0.06, market.vol = 0.2;
  assert(std::abs(engine.implied_vol(put, market, engine.price(put, market)) - 0.2) < 1e-6);
  assert(engine.exercise_boundary(put, market) < market.spot && engine.checksum("american").size() == 64);
  assert(engine.with_solver(bsnn::Solver::always).greeks(put, market).priced_by() == bsnn::Method::solver);
  assert(failure_of([&] { (void)engine.with_model("missing.onnx"); }).find("missing.onnx") != std::string::npos);
  assert(!failure_of([&] { engine.price(std::vector(2, put), std::vector(1, market)); }).empty());

  auto investor = bsnn::Investor::power(-1);
  investor.wealth = 100, investor.horizon = 1, investor.drift = 0.04, investor.vol = 0.2;
  assert(std::abs(engine.allocate(std::vector{investor}).values[0].amount - 50) < 1);
  bsnn::Hedger hedger(bsnn::Type::call);
  hedger.spot = hedger.strike = 100, hedger.expiry = 0.25, hedger.vol = 0.2, hedger.cost = 0.001;
  hedger.risk_aversion = 0.1, hedger.rebalance = 0.004, hedger.quantity = -1;
  assert(engine.hedge(hedger).target == engine.hedge(std::vector{hedger}).values[0].lower);

  hedger.vol = 0.7;
  assert(failure_of([&] { engine.hedge(hedger); }).find("0.1 to 0.6") != std::string::npos);
  const std::vector<std::uint32_t> wanted{BSNN_OUTPUT_RHO, BSNN_OUTPUT_BY_VARIANCE};
  const auto found = engine.evaluate(std::vector(9, put), std::vector(9, market), wanted);
  assert(found.at(8, 0) == engine.greeks(put, market).rho && std::isnan(found.at(8, 1)) && engine.evaluate(put, market, wanted)[0] == found.at(8, 0));

  const bsnn::Heston truth{0.04, 1.5, 0.06, 0.5, -0.7};
  market.vol = 0, market.heston = &truth;
  std::vector<bsnn::Option> chain;
  for (const double expiry : {0.2, 0.7, 2.0}) {
    for (const double strike : {30, 33, 36, 39, 42}) chain.emplace_back(bsnn::Type::put, bsnn::Exercise::european, strike, expiry);
  }
  const std::vector markets(chain.size(), market);
  auto prices = engine.price(chain, markets).values;
  prices[4] = -1;
  const auto fit = engine.calibrate(chain, markets, bsnn::Quoted::prices, prices);
  assert(fit.converged && !fit.undetermined && std::abs(fit.heston.correlation + 0.7) < 0.01);
  assert(fit.left_out == 1 && fit.quotes.statuses[4] == BSNN_ERROR_PRICE_TOO_LOW && engine.heston_sensitivities(put, market).variance > 0);
}

void check_curves(const bsnn::Engine& engine) {
  const std::vector<bsnn::Point> rates{{0.25, 0.07}, {1, 0.05}};
  bsnn::Curves curves;
  curves.rate_curve = bsnn::curve(rates);
  bsnn::Market market;
  market.spot = 36, market.vol = 0.2, market.curves = &curves;
  const bsnn::Option put(bsnn::Type::put, bsnn::Exercise::american, 40, 1);
  const double price = engine.price(put, market);
  assert(engine.chain({put, put}, market, {0.3, 0.2}, {BSNN_OUTPUT_PRICE}).at(1, 0) == price);
  assert(std::abs(engine.ladder(put, market, {30, 36}, {BSNN_OUTPUT_PRICE}).at(1, 0) - price) < 1e-3);
  assert(std::abs(engine.with_refinement(2).price(put, market) - price) < 1e-3);
}

void check_forwards_and_books(const bsnn::Engine& engine) {
  bsnn::Market real, known;
  real.spot = known.spot = 100, real.rate = known.rate = 0.04, real.dividend_yield = 0.07, real.vol = 0.3;
  std::vector<bsnn::Option> chain;
  std::vector<double> bids, asks;
  for (const double strike : {95, 100, 105})
    for (const auto type : {bsnn::Type::call, bsnn::Type::put}) {
      const double price = engine.price(chain.emplace_back(type, bsnn::Exercise::american, strike, 0.5), real);
      bids.push_back(price - 0.02), asks.push_back(price + 0.02);
    }
  assert(std::abs(engine.implied_forwards(chain, std::vector(chain.size(), known), bids, asks).values[0].dividend_yield - 0.07) < 1e-4);
  bsnn::Trading trading;
  trading.cost = 0.001, trading.risk_aversion = 1e-4, trading.rebalance = 0.004;
  const auto band = engine.hedge_book({{chain[2], 0.3, -1000}, bsnn::Leg::shares(480)}, real, trading);
  assert(band.lower < 0 && band.upper > 0 && band.target == 0);
}

void check_own_model(const bsnn::Engine& engine) {
  assert((engine.parameter_names("sabr") == std::vector<std::string>{"alpha", "beta", "nu", "rho"}));
  std::vector<bsnn::Option> chain;
  for (int step = 0; step < 9; ++step) chain.emplace_back(bsnn::Type::put, bsnn::Exercise::european, 0.8 + 0.05 * step, 1);
  bsnn::Market market;
  market.spot = 1;
  const std::vector markets(chain.size(), market);
  const std::vector sabr(chain.size(), bsnn::Parameters("sabr", {0.25, 0.5, 0.6, -0.4}));
  const auto prices = engine.own_price(chain, markets, sabr).values;
  assert(prices[4] == engine.own_price(chain[4], market, sabr[4]) && engine.own_evaluate(chain, markets, sabr, {BSNN_OUTPUT_BY_PARAMETER1}).at(4, 0) > 0.3);
  const auto fit = engine.own_calibrate(chain, markets, bsnn::Quoted::prices, prices, {"sabr", {NAN, 0.5, NAN, NAN}}, 1 << 1);
  assert(fit.converged && std::abs(fit.parameters.values[3] + 0.4) < 1e-3);
}

}  // namespace

int main(int, char** words) {
  const bsnn::Engine engine;
  std::string header;
  std::getline(std::cin, header);
  int count = 0;
  for (std::string line; std::getline(std::cin, line); ++count) {
    Cells cells;
    std::istringstream names(header), values(line);
    for (std::string name; std::getline(names, name, ',');) std::getline(values, cells[name], ',');
    check_case(engine, cells);
  }
  assert(count >= 10);
  check_the_rest(engine);
  check_curves(engine);
  check_forwards_and_books(engine);
  check_own_model(engine.with_model(words[1]));
  std::cout << count << " cases give the same bits in the command, C and C++\n";
}
