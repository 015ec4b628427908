#include "quantlib.hpp"

#include <ql/exercise.hpp>
#include <ql/instruments/dividendvanillaoption.hpp>
#include <ql/instruments/vanillaoption.hpp>
#include <ql/math/optimization/levenbergmarquardt.hpp>
#include <ql/models/equity/hestonmodelhelper.hpp>
#include <ql/pricingengines/blackformula.hpp>
#include <ql/pricingengines/vanilla/analytichestonengine.hpp>
#include <ql/pricingengines/vanilla/exponentialfittinghestonengine.hpp>
#include <ql/pricingengines/vanilla/fdblackscholesvanillaengine.hpp>
#include <ql/pricingengines/vanilla/fdhestonvanillaengine.hpp>
#include <ql/pricingengines/vanilla/fdsabrvanillaengine.hpp>
#include <ql/pricingengines/vanilla/qdfpamericanengine.hpp>
#include <ql/quotes/simplequote.hpp>
#include <ql/termstructures/volatility/equityfx/blackconstantvol.hpp>
#include <ql/termstructures/volatility/sabr.hpp>
#include <ql/termstructures/yield/flatforward.hpp>
#include <ql/termstructures/yield/zerocurve.hpp>
#include <ql/time/calendars/nullcalendar.hpp>
#include <ql/time/daycounters/actual365fixed.hpp>
#include <ql/version.hpp>

namespace quantlib {
namespace {

using namespace QuantLib;

Date today() {
  static const Date date = Settings::instance().evaluationDate() = Date(4, January, 2027);
  return date;
}

// Real years in each of the rescaled option's years.
double pace(const Row& row) { return row.option.expiry * 365 / kDays; }

Handle<Quote> quote(double value) { return Handle<Quote>(ext::make_shared<SimpleQuote>(value)); }

Handle<YieldTermStructure> flat(double rate) { return Handle<YieldTermStructure>(ext::make_shared<FlatForward>(today(), rate, Actual365Fixed())); }

auto black_scholes(const Row& row) {
  const Handle<BlackVolTermStructure> vol(ext::make_shared<BlackConstantVol>(today(), NullCalendar(), row.market.vol * std::sqrt(pace(row)), Actual365Fixed()));
  return ext::make_shared<BlackScholesMertonProcess>(quote(row.market.spot), flat(row.market.dividend_yield * pace(row)), flat(row.market.rate * pace(row)), vol);
}

auto heston_model(const bsnn_market& market, const bsnn_heston& h, double pace) {
  return ext::make_shared<HestonModel>(ext::make_shared<HestonProcess>(flat(market.rate * pace), flat(market.dividend_yield * pace), quote(market.spot), h.variance * pace,
                                                             h.mean_reversion * pace, h.long_variance * pace, h.vol_of_vol * pace, h.correlation));
}

auto analytic(const ext::shared_ptr<HestonModel>& model, int nodes) {
  return ext::make_shared<AnalyticHestonEngine>(model, AnalyticHestonEngine::OptimalCV, AnalyticHestonEngine::Integration::gaussLaguerre(nodes));
}

template <class Instrument, class... Extras>
Pricer pricer(const Row& row, ext::shared_ptr<PricingEngine> engine, const Extras&... extras) {
  const auto payoff = ext::make_shared<PlainVanillaPayoff>(row.option.type == BSNN_CALL ? Option::Call : Option::Put, row.option.strike);
  ext::shared_ptr<Exercise> exercise = ext::make_shared<EuropeanExercise>(today() + kDays);
  if (row.option.exercise == BSNN_AMERICAN) exercise = ext::make_shared<AmericanExercise>(today(), today() + kDays);
  const auto option = ext::make_shared<Instrument>(payoff, exercise, extras...);
  option->setPricingEngine(engine);
  return [option] {
    option->recalculate();
    return option->NPV();
  };
}

}  // namespace

const char* version() { return QL_VERSION; }

Pricer american(const Row& row, Scheme scheme) {
  const auto chosen = scheme == Scheme::fast       ? QdFpAmericanEngine::fastScheme()
                      : scheme == Scheme::accurate ? QdFpAmericanEngine::accurateScheme()
                                                   : QdFpAmericanEngine::highPrecisionScheme();
  return pricer<VanillaOption>(row, ext::make_shared<QdFpAmericanEngine>(black_scholes(row), chosen));
}

Pricer finite_differences(const Row& row, int steps, int nodes) {
  std::vector<Date> dates;
  std::vector<Real> amounts;
  for (const bsnn_dividend& dividend : row.dividends) {
    dates.push_back(today() + std::lround(dividend.time / row.option.expiry * kDays));
    amounts.push_back(dividend.amount);
  }
  return pricer<DividendVanillaOption>(row, ext::make_shared<FdBlackScholesVanillaEngine>(black_scholes(row), steps, nodes), dates, amounts);
}

Pricer heston(const Row& row, int nodes) {
  const auto model = heston_model(row.market, *row.heston, pace(row));
  return pricer<VanillaOption>(row, nodes ? analytic(model, nodes) : ext::make_shared<AnalyticHestonEngine>(model, 1e-10, 1000000));
}

Pricer heston_exponential_fitting(const Row& row) {
  return pricer<VanillaOption>(row, ext::make_shared<ExponentialFittingHestonEngine>(heston_model(row.market, *row.heston, pace(row))));
}

Pricer heston_finite_differences(const Row& row, int steps, int spots, int variances) {
  return pricer<VanillaOption>(row, ext::make_shared<FdHestonVanillaEngine>(heston_model(row.market, *row.heston, pace(row)), steps, spots, variances));
}

Pricer sabr(const Row& row, const bsnn_parameters& parameters, int steps, int forwards, int vols) {
  const double *x = parameters.values, root = std::sqrt(pace(row));
  return pricer<VanillaOption>(row, ext::make_shared<FdSabrVanillaEngine>(row.market.spot, x[0] * root, x[1], x[2] * root, x[3], flat(0), steps, forwards, vols));
}

Pricer hagan(const Row& row, const bsnn_parameters& parameters) {
  return [option = row.option, forward = row.market.spot, parameters] {
    const double *x = parameters.values, vol = unsafeSabrVolatility(option.strike, forward, option.expiry, x[0], x[1], x[2], x[3]);
    return blackFormula(option.type == BSNN_CALL ? Option::Call : Option::Put, option.strike, forward, std::max(vol, 0.0) * std::sqrt(option.expiry));
  };
}

std::function<bsnn_heston()> calibration(const Rows& chain, const std::vector<double>& vols, bsnn_heston start, bool in_vols) {
  const bsnn_market& market = chain.front().market;
  std::map<Date, Rate> rates{{today(), market.rate}};
  for (const Row& row : chain) rates[today() + std::lround(row.option.expiry * 365)] = row.market.rate;
  std::vector<Date> dates;
  std::vector<Rate> zeros;
  for (const auto& [date, rate] : rates) dates.push_back(date), zeros.push_back(rate);
  const Handle<YieldTermStructure> curve(ext::make_shared<ZeroCurve>(dates, zeros, Actual365Fixed()));
  const auto model = ext::make_shared<HestonModel>(ext::make_shared<HestonProcess>(curve, flat(market.dividend_yield), quote(market.spot), start.variance, start.mean_reversion,
                                                                                   start.long_variance, start.vol_of_vol, start.correlation));
  const auto engine = analytic(model, 32);
  std::vector<ext::shared_ptr<CalibrationHelper>> helpers;
  for (size_t i = 0; i < chain.size(); ++i) {
    const Period life(std::lround(chain[i].option.expiry * 365), Days);
    const auto helper = ext::make_shared<HestonModelHelper>(life, NullCalendar(), market.spot, chain[i].option.strike, quote(vols[i]), curve,
                                                       flat(market.dividend_yield), in_vols ? BlackCalibrationHelper::ImpliedVolError : BlackCalibrationHelper::PriceError);
    helper->setPricingEngine(engine);
    helpers.push_back(helper);
  }
  return [model, helpers, first = model->params()] {
    model->setParams(first);
    LevenbergMarquardt method;
    model->calibrate(helpers, method, EndCriteria(400, 40, 1e-8, 1e-8, 1e-8));
    return bsnn_heston{model->v0(), model->kappa(), model->theta(), model->sigma(), model->rho()};
  };
}

}  // namespace quantlib
