/* libbsnn: option prices, Greeks and hedges. Written by cbindgen; do not edit.
 *
 * Units     Years, continuously compounded rates, and decimals: 0.2 is 20%.
 * Structs   Start from zeros. Enums start at 1 and are checked, so a forgotten one is an error, and
 *           reserved fields must stay zero.
 * Pointers  Each is NULL, or valid for the stated count throughout the call. Outputs must not overlap
 *           inputs. Nothing is kept after a call returns. A NULL that is not allowed gets a status.
 * Statuses  A call returns BSNN_OK or a bsnn_error that names the input at fault. After a failure,
 *           numbers are NaN and pointers are NULL.
 * Batches   One bad row never spoils the others. `statuses` gets each row's status and may be NULL;
 *           the call returns that of the first bad row. On one machine, a row gives the same bits
 *           alone and at any place in any batch.
 * Modes     Any rounding mode, trap mask or flush-to-zero setting gives the same answers, and is
 *           still set afterwards.
 * Threads   An engine never changes, and is safe from any number of threads. On the exact and network
 *           routes a query takes no lock and allocates nothing. The library starts no threads, prints
 *           nothing, and lets no panic reach the host.
 */

#ifndef BSNN_H
#define BSNN_H

#include <stddef.h>
#include <stdint.h>

// The version of the ABI that this header describes. It changes only if existing programs would break.
#define BSNN_ABI_VERSION 1

// The quotes are prices.
#define BSNN_QUOTES_PRICES 1

// The quotes are Black-Scholes implied vols, each for its option's own exercise style and dividends.
#define BSNN_QUOTES_VOLS 2

// Use the solvers wherever no network is certified. This is the default.
#define BSNN_SOLVER_WHEN_NEEDED 1

// Use the solvers in place of the networks: to audit an answer, or keep one method across bumps.
#define BSNN_SOLVER_ALWAYS 2

// Use no solver, for a hard bound on latency: a query that needs one gets BSNN_ERROR_SOLVER_FORBIDDEN.
#define BSNN_SOLVER_NEVER 3

// The most parameters of a model of your own, its factor included.
#define BSNN_MAX_PARAMETERS 10

// The bytes of a model's name, with the zero that ends it.
#define BSNN_NAME_SIZE 32

// ln x.
#define BSNN_UTILITY_LOG 1

// x^p / p.
#define BSNN_UTILITY_POWER 2

// (1 - exp(-a x)) / a.
#define BSNN_UTILITY_EXPONENTIAL 3

// The right to buy at the strike.
#define BSNN_CALL 1

// The right to sell at the strike.
#define BSNN_PUT 2

// Exercise at expiry.
#define BSNN_EUROPEAN 1

// Exercise at any time up to expiry.
#define BSNN_AMERICAN 2

// A closed form.
#define BSNN_METHOD_EXACT 1

// A network, inside its certified box.
#define BSNN_METHOD_NETWORK 2

// A classical numerical method.
#define BSNN_METHOD_SOLVER 3

// Why a call or a row failed. Each value names the input at fault. The numbers are the C ABI's
// status codes and are never reused.
enum bsnn_error
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A required pointer is null.
  BSNN_ERROR_NULL_POINTER = 1,
  // A reserved field is not zero.
  BSNN_ERROR_RESERVED_FIELD = 2,
  // A fault in the library was caught at the boundary. The engine is still usable.
  BSNN_ERROR_INTERNAL = 3,
  // The model file could not be read.
  BSNN_ERROR_MODEL_UNREADABLE = 4,
  // The model file is damaged, foreign, or in a newer format.
  BSNN_ERROR_MODEL_REFUSED = 5,
  // The engine has no model of the family that the call needs.
  BSNN_ERROR_NO_MODEL = 6,
  // An enum argument or a count is out of range.
  BSNN_ERROR_INVALID_ARGUMENT = 7,
  // The library was built without the feature `model-files`, and serves only its compiled-in models.
  BSNN_ERROR_NO_MODEL_FILES = 8,
  // The engine's interrupt check asked for the call to stop.
  BSNN_ERROR_INTERRUPTED = 9,
  // The option type is neither call nor put.
  BSNN_ERROR_INVALID_TYPE = 20,
  // The exercise style is neither European nor American.
  BSNN_ERROR_INVALID_EXERCISE = 21,
  // The spot is negative, NaN or above 1e150.
  BSNN_ERROR_INVALID_SPOT = 22,
  // The strike is negative, NaN or above 1e150.
  BSNN_ERROR_INVALID_STRIKE = 23,
  // The expiry is negative, NaN or above 1e6 years.
  BSNN_ERROR_INVALID_EXPIRY = 24,
  // The rate is NaN or beyond ±100, or rate × expiry is below −100.
  BSNN_ERROR_INVALID_RATE = 25,
  // The yield is NaN or beyond ±100, or yield × expiry is below −100.
  BSNN_ERROR_INVALID_DIVIDEND_YIELD = 26,
  // The vol is negative, NaN or above 1e4.
  BSNN_ERROR_INVALID_VOL = 27,
  // A cash dividend's time is not finite, or its amount is negative, NaN or above 1e150.
  BSNN_ERROR_INVALID_DIVIDEND = 28,
  // There are more than 1,000 cash dividends.
  BSNN_ERROR_TOO_MANY_DIVIDENDS = 29,
  // The price to invert is not finite.
  BSNN_ERROR_INVALID_PRICE = 30,
  // Both a vol and Heston parameters are given.
  BSNN_ERROR_VOL_AND_HESTON = 31,
  // The utility is not log, power or exponential.
  BSNN_ERROR_INVALID_UTILITY = 32,
  // The wealth is not positive and finite.
  BSNN_ERROR_INVALID_WEALTH = 33,
  // The exponent is given for a utility other than power.
  BSNN_ERROR_UNUSED_EXPONENT = 34,
  // The risk aversion is given for a utility other than exponential.
  BSNN_ERROR_UNUSED_RISK_AVERSION = 35,
  // The position in shares is NaN or beyond ±1e150.
  BSNN_ERROR_INVALID_POSITION = 36,
  // A variance is given to a hedging policy that was trained on Black-Scholes paths.
  BSNN_ERROR_POLICY_READS_VOL = 37,
  // A vol is given to a hedging policy that was trained on Heston paths.
  BSNN_ERROR_POLICY_READS_VARIANCE = 38,
  // A path has under two dates, dates out of order, a spot that is not positive or a negative variance.
  BSNN_ERROR_INVALID_PATH = 39,
  // Heston's variance is negative, NaN or above 100.
  BSNN_ERROR_INVALID_VARIANCE = 40,
  // The mean reversion is negative, NaN or above 1,000.
  BSNN_ERROR_INVALID_MEAN_REVERSION = 41,
  // The long variance is negative, NaN or above 100.
  BSNN_ERROR_INVALID_LONG_VARIANCE = 42,
  // The vol of vol is negative, NaN or above 100.
  BSNN_ERROR_INVALID_VOL_OF_VOL = 43,
  // The correlation is NaN or beyond ±1.
  BSNN_ERROR_INVALID_CORRELATION = 44,
  // The call needs Heston parameters, and the market has none.
  BSNN_ERROR_NO_HESTON = 45,
  // A quote's weight is negative, NaN or above 1e100.
  BSNN_ERROR_INVALID_WEIGHT = 46,
  // No quote of the chain can be fitted.
  BSNN_ERROR_NO_QUOTES = 47,
  // The chain has more than 100,000 quotes.
  BSNN_ERROR_TOO_MANY_QUOTES = 48,
  // The flag that marks a future is neither yes nor no.
  BSNN_ERROR_INVALID_FUTURE = 49,
  // The underlying is a future, and yet has a yield or dividends.
  BSNN_ERROR_FUTURE_WITH_DIVIDENDS = 50,
  // There are over 1,000 proportional dividends, or one has no finite time or no share from 0 to under 1.
  BSNN_ERROR_INVALID_PROPORTIONAL_DIVIDEND = 51,
  // The rate curve has over 1,000 points, none after now, a negative time or a value beyond ±100.
  BSNN_ERROR_INVALID_RATE_CURVE = 52,
  // The same of the yield curve.
  BSNN_ERROR_INVALID_YIELD_CURVE = 53,
  // The same of the vol curve, whose values must be from 1e-10 to 1e4.
  BSNN_ERROR_INVALID_VOL_CURVE = 54,
  // The rate curve's times are out of order, or one is repeated.
  BSNN_ERROR_RATE_CURVE_OUT_OF_ORDER = 55,
  // The same of the yield curve.
  BSNN_ERROR_YIELD_CURVE_OUT_OF_ORDER = 56,
  // The same of the vol curve.
  BSNN_ERROR_VOL_CURVE_OUT_OF_ORDER = 57,
  // On the vol curve, vol² × time falls from one point to the next.
  BSNN_ERROR_NEGATIVE_FORWARD_VARIANCE = 58,
  // Both a vol curve and Heston parameters are given.
  BSNN_ERROR_VOL_CURVE_AND_HESTON = 59,
  // The horizon is outside the policy's box.
  BSNN_ERROR_HORIZON_OUTSIDE_BOX = 60,
  // The drift is outside the policy's box.
  BSNN_ERROR_DRIFT_OUTSIDE_BOX = 61,
  // The vol is outside the policy's box.
  BSNN_ERROR_VOL_OUTSIDE_BOX = 62,
  // The rate is outside the policy's box.
  BSNN_ERROR_RATE_OUTSIDE_BOX = 63,
  // The exponent is outside the policy's box.
  BSNN_ERROR_EXPONENT_OUTSIDE_BOX = 64,
  // Risk aversion × wealth, or for a hedge × strike × |quantity|, is outside the policy's box.
  BSNN_ERROR_RISK_AVERSION_OUTSIDE_BOX = 65,
  // The strike of a hedge is not from 1e-150 to 1e150.
  BSNN_ERROR_STRIKE_OUTSIDE_BOX = 66,
  // The quantity is zero, not finite, or on a side that the policy does not cover.
  BSNN_ERROR_QUANTITY_OUTSIDE_BOX = 67,
  // The variance is outside the policy's box.
  BSNN_ERROR_VARIANCE_OUTSIDE_BOX = 68,
  // The cost is outside the policy's box.
  BSNN_ERROR_COST_OUTSIDE_BOX = 69,
  // The time between trades is outside the policy's box.
  BSNN_ERROR_REBALANCE_OUTSIDE_BOX = 70,
  // The expiry is outside the policy's box.
  BSNN_ERROR_EXPIRY_OUTSIDE_BOX = 71,
  // Expiry ÷ rebalance is more trades than the policy covers.
  BSNN_ERROR_TRADES_OUTSIDE_BOX = 72,
  // Risk aversion × strike × |quantity| × vol × √rebalance is outside the policy's box.
  BSNN_ERROR_STEP_RISK_OUTSIDE_BOX = 73,
  // The risk that a book runs between two trades, times the risk aversion, is outside the policy's box.
  BSNN_ERROR_BOOK_RISK_OUTSIDE_BOX = 74,
  // The path's vol × √rebalance is outside the policy's box.
  BSNN_ERROR_PERIOD_VOL_OUTSIDE_BOX = 75,
  // The path's vol × √(the last expiry) is outside the policy's box.
  BSNN_ERROR_TOTAL_VOL_OUTSIDE_BOX = 76,
  // The query needs the solver, which this engine is forbidden to use.
  BSNN_ERROR_SOLVER_FORBIDDEN = 80,
  // With dividends, curves or two exercise boundaries: vol × √expiry is above 30, or the rate or
  // yield × expiry is beyond ±50.
  BSNN_ERROR_BEYOND_SOLVER_LIMITS = 81,
  // A result is too large for a double.
  BSNN_ERROR_OVERFLOW = 82,
  // The price is below the lowest that any vol gives.
  BSNN_ERROR_PRICE_TOO_LOW = 83,
  // The price is above the highest that any vol gives.
  BSNN_ERROR_PRICE_TOO_HIGH = 84,
  // A range of vols gives this price, as when it is the value of exercising now.
  BSNN_ERROR_VOL_UNDETERMINED = 85,
  // No single spot parts exercise from holding: the option is European or under Heston, or
  // has two boundaries.
  BSNN_ERROR_NO_SINGLE_BOUNDARY = 86,
  // The Heston solvers cannot resolve the query: see the limits in the manual.
  BSNN_ERROR_BEYOND_HESTON_LIMITS = 87,
  // The quotes of an expiry do not fix its forward.
  BSNN_ERROR_FORWARD_UNDETERMINED = 88,
  // A position's quantity is NaN or beyond ±1e150.
  BSNN_ERROR_INVALID_QUANTITY = 89,
  // The risk aversion is not from 1e-100 to 1e100.
  BSNN_ERROR_INVALID_RISK_AVERSION = 90,
  // The cost is not from 0 to 1.
  BSNN_ERROR_INVALID_COST = 91,
  // The cost for each share is negative, NaN or above 1e150.
  BSNN_ERROR_INVALID_COST_PER_SHARE = 92,
  // The time between trades is not from 1e-10 to 100 years.
  BSNN_ERROR_INVALID_REBALANCE = 93,
  // The vol of the path is negative, NaN or above 1e4.
  BSNN_ERROR_INVALID_PATH_VOL = 94,
  // A book has more than 100,000 legs.
  BSNN_ERROR_TOO_MANY_LEGS = 95,
  // The call is only for Black-Scholes, and the market has another model.
  BSNN_ERROR_NEEDS_VOL = 96,
  // The engine has no model of the name that the market's parameters give.
  BSNN_ERROR_UNKNOWN_MODEL = 97,
  // A model's parameter is not finite, or one is given that the model does not have.
  BSNN_ERROR_INVALID_PARAMETERS = 98,
  // A model's own parameters are given with a vol, a vol curve or Heston's.
  BSNN_ERROR_VOL_AND_PARAMETERS = 99,
  // A model of your own prices no cash dividends, and no American that may be exercised early.
  BSNN_ERROR_ONLY_EUROPEAN = 100,
  // At these parameters the model's vol is not positive, its correlation is beyond ±1, a term is not
  // finite, or vol × √expiry is above 5.
  BSNN_ERROR_BEYOND_DYNAMICS_LIMITS = 101,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum bsnn_error bsnn_error;
#else
typedef uint32_t bsnn_error;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A price or one of its derivatives, per unit, with every other input held fixed. The numbers are
// the C ABI's and are never reused.
enum bsnn_output
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The present value of one option.
  BSNN_OUTPUT_PRICE = 1,
  // Against the spot.
  BSNN_OUTPUT_DELTA = 2,
  // The second derivative against the spot.
  BSNN_OUTPUT_GAMMA = 3,
  // Against the vol, or under Heston the square root of the variance.
  BSNN_OUTPUT_VEGA = 4,
  // The change per year of passing time.
  BSNN_OUTPUT_THETA = 5,
  // Against the rate.
  BSNN_OUTPUT_RHO = 6,
  // Against the dividend yield.
  BSNN_OUTPUT_DIVIDEND_RHO = 7,
  // Against Heston's variance.
  BSNN_OUTPUT_BY_VARIANCE = 8,
  // Against Heston's mean reversion.
  BSNN_OUTPUT_BY_MEAN_REVERSION = 9,
  // Against Heston's long variance.
  BSNN_OUTPUT_BY_LONG_VARIANCE = 10,
  // Against Heston's vol of vol.
  BSNN_OUTPUT_BY_VOL_OF_VOL = 11,
  // Against Heston's correlation.
  BSNN_OUTPUT_BY_CORRELATION = 12,
  // Delta's derivative against the vol.
  BSNN_OUTPUT_VANNA = 13,
  // Vega's derivative against the vol.
  BSNN_OUTPUT_VOLGA = 14,
  // Delta's change per year of passing time.
  BSNN_OUTPUT_CHARM = 15,
  // Against a factor on every cash dividend: divide by 100 for a rise of 1% in all.
  BSNN_OUTPUT_BY_DIVIDENDS = 16,
  // An American's value if exercised now, less its value if it cannot be for a day. Above zero,
  // it is best exercised tonight.
  BSNN_OUTPUT_WAITING_COST = 17,
  // Against the first parameter of a model of your own.
  BSNN_OUTPUT_BY_PARAMETER1 = 18,
  // Against the second.
  BSNN_OUTPUT_BY_PARAMETER2 = 19,
  // Against the third.
  BSNN_OUTPUT_BY_PARAMETER3 = 20,
  // Against the fourth.
  BSNN_OUTPUT_BY_PARAMETER4 = 21,
  // Against the fifth.
  BSNN_OUTPUT_BY_PARAMETER5 = 22,
  // Against the sixth.
  BSNN_OUTPUT_BY_PARAMETER6 = 23,
  // Against the seventh.
  BSNN_OUTPUT_BY_PARAMETER7 = 24,
  // Against the eighth.
  BSNN_OUTPUT_BY_PARAMETER8 = 25,
  // Against the ninth.
  BSNN_OUTPUT_BY_PARAMETER9 = 26,
  // Against the tenth.
  BSNN_OUTPUT_BY_PARAMETER10 = 27,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum bsnn_output bsnn_output;
#else
typedef uint32_t bsnn_output;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Answers queries. It never changes once made, and is safe from any number of threads.
typedef struct bsnn_engine bsnn_engine;

// The result of a call or of one row: BSNN_OK, or a bsnn_error.
typedef uint32_t bsnn_status;

// A vanilla option on one share.
typedef struct bsnn_option {
  // BSNN_CALL or BSNN_PUT.
  uint32_t type;
  // BSNN_EUROPEAN or BSNN_AMERICAN.
  uint32_t exercise;
  // The strike.
  double strike;
  // Years to expiry.
  double expiry;
  // Must be zero.
  uint64_t reserved[3];
} bsnn_option;

// Heston's five parameters.
typedef struct bsnn_heston {
  // The variance now: 0.04 for a vol of 20%.
  double variance;
  // The speed, per year, at which the variance returns to its long-run level.
  double mean_reversion;
  // The long-run variance.
  double long_variance;
  // The volatility of the variance.
  double vol_of_vol;
  // The correlation between the spot and the variance.
  double correlation;
} bsnn_heston;

// A cash dividend. It drops the spot by its amount on its date, but not below zero.
typedef struct bsnn_dividend {
  // Years until the share goes ex-dividend. It counts if this is above zero and not after expiry.
  double time;
  // The cash for each share.
  double amount;
} bsnn_dividend;

// A point of a curve, or a proportional dividend.
typedef struct bsnn_point {
  // Years from now.
  double time;
  // The rate, yield, vol or share of the spot, as a decimal.
  double value;
} bsnn_point;

// A list of up to 1,000 points.
typedef struct bsnn_curve {
  // May be NULL if there are none.
  const struct bsnn_point *points;
  // How many there are.
  size_t count;
} bsnn_curve;

// How a market changes over time. Any of the lists may be empty.
typedef struct bsnn_curves {
  // Zero rates at rising times, to which the market's rate is added. Rate * time is linear between
  // them, is zero at time zero, and goes on at its last slope.
  struct bsnn_curve rate_curve;
  // Zero yields or borrow costs in the same way, to which the market's yield is added.
  struct bsnn_curve yield_curve;
  // Implied vols at rising times, with vol * vol * time linear. They say only how the option's own
  // variance, which the market's vol gives, is spread over its life. Not for Heston.
  struct bsnn_curve vol_curve;
  // Ex-dates in any order, each with the share of the spot that is paid. On a date with both, this
  // comes off before the cash.
  struct bsnn_curve proportional_dividends;
  // Must be zero.
  uint64_t reserved[8];
} bsnn_curves;

// The underlying and its market.
typedef struct bsnn_market {
  // The price of the underlying.
  double spot;
  // The interest rate.
  double rate;
  // The dividend yield.
  double dividend_yield;
  // The Black-Scholes volatility. Must be zero if heston is given.
  double vol;
  // Heston's parameters, or NULL for Black-Scholes.
  const struct bsnn_heston *heston;
  // Cash dividends, in any order. May be NULL if there are none.
  const struct bsnn_dividend *dividends;
  // How many there are: at most 1,000.
  size_t dividend_count;
  // Must be zero.
  uint64_t reserved[1];
  // Curves and proportional dividends, or NULL for none.
  const struct bsnn_curves *curves;
  // 1 if the underlying is a future, whose price is spot; else 0. It then has no yield and no
  // dividends, and rho holds that price fixed.
  uint64_t future;
} bsnn_market;

// A chain to calibrate to: `count` options, each with its market and its quote.
typedef struct bsnn_chain {
  // How many quotes there are: at most 100,000.
  size_t count;
  // The options.
  const struct bsnn_option *options;
  // Their markets, whose vol and heston are not read.
  const struct bsnn_market *markets;
  // The quotes.
  const double *quotes;
  // How much each squared error counts, or NULL for equal weights.
  const double *weights;
  // Where to start the search, or NULL for a guess from the quotes.
  const struct bsnn_heston *start;
  // BSNN_QUOTES_PRICES or BSNN_QUOTES_VOLS.
  uint32_t quoted_as;
  // Must be zero.
  uint64_t reserved[2];
} bsnn_chain;

// The result of a calibration. Check `converged` and `undetermined` before using it.
typedef struct bsnn_calibration {
  // The best parameters found.
  struct bsnn_heston heston;
  // Their standard errors, were the fit's errors independent noise.
  struct bsnn_heston standard_errors;
  // The weighted root mean square of the errors in implied vol.
  double rms_vol_error;
  // 1 if the search came to rest; 0 if `heston` is only where it stopped.
  uint32_t converged;
  // Bit k is set if the quotes leave field k of `heston` undetermined.
  uint32_t undetermined;
  // How many quotes were left out. Their statuses say why.
  uint32_t left_out;
  // How many times the chain was priced.
  uint32_t evaluations;
} bsnn_calibration;

// How the fitted model meets one quote.
typedef struct bsnn_quote_fit {
  // The quote as a price.
  double market_price;
  // The quote as an implied vol.
  double market_vol;
  // The model's price.
  double model_price;
  // Its implied vol. A time value too small to resolve counts as a billionth of the spot or the strike.
  double model_vol;
} bsnn_quote_fit;

// Which model of your own prices an option, and at what parameters.
typedef struct bsnn_parameters {
  // The name that its config gave the model, padded with zeros.
  char model[BSNN_NAME_SIZE];
  // The parameters, in the order that the model gives, which is that of the alphabet. The rest are zero.
  double values[BSNN_MAX_PARAMETERS];
} bsnn_parameters;

// The result of calibrating a model of your own. Check `converged` and `undetermined` before using it.
typedef struct bsnn_own_calibration {
  // The best parameters found.
  struct bsnn_parameters parameters;
  // Their standard errors, were the fit's errors independent noise.
  double standard_errors[BSNN_MAX_PARAMETERS];
  // The weighted root mean square of the errors in implied vol.
  double rms_vol_error;
  // 1 if the search came to rest inside the model's box; else 0.
  uint32_t converged;
  // Bit k is set if the quotes leave parameter k undetermined.
  uint32_t undetermined;
  // How many quotes were left out. Their statuses say why.
  uint32_t left_out;
  // How many times the chain was priced.
  uint32_t evaluations;
} bsnn_own_calibration;

// What the quotes of one expiry say of its carry.
typedef struct bsnn_forward {
  // The price agreed today for a share at expiry.
  double forward;
  // The zero rate to expiry: the quotes' own for Europeans, and the market's for Americans.
  double rate;
  // The zero yield or borrow cost that gives the forward, beside the market's dividends. NaN for a
  // future or an unknown spot: use the forward as a future's price.
  double dividend_yield;
  // What to add to the market's rate, to move it and any curve to `rate`.
  double rate_shift;
  // The same for the yield.
  double yield_shift;
  // The forward's standard error.
  double forward_error;
  // The rate's, or NaN if it is the market's.
  double rate_error;
  // How many strikes it rests on.
  uint32_t strikes;
  // How many have bids and asks that rule it out.
  uint32_t stale;
} bsnn_forward;

// A position in a European option on a share that pays no dividends, and how it is hedged.
typedef struct bsnn_hedger {
  // BSNN_CALL or BSNN_PUT.
  uint32_t type;
  // The price of the underlying.
  double spot;
  // The strike.
  double strike;
  // Years to expiry.
  double expiry;
  // The volatility; zero for a policy trained on Heston paths.
  double vol;
  // The variance now, for a policy trained on Heston paths; else zero.
  double variance;
  // The interest rate.
  double rate;
  // The cost of a trade, as a share of its value: 0.001 is 10 bp.
  double cost;
  // Your own absolute risk aversion g, as the one who hedges, for this whole position. Its unit is
  // one over money at expiry. To choose it, decide what you would pay to shed a risk with standard
  // deviation s: that is g * s * s / 2. Paying 500 to shed a deviation of 10,000 makes g 0.00001.
  // The shipped policy needs g * strike * |quantity| from 1 to 100. A policy for expected shortfall
  // does not read it.
  double risk_aversion;
  // Years between chances to trade.
  double rebalance;
  // Options held, each on one share; negative if short.
  double quantity;
  // Shares held now.
  double position;
  // Must be zero.
  uint64_t reserved[4];
} bsnn_hedger;

// The positions from which not to trade, in shares.
typedef struct bsnn_band {
  // Below this, buy up to it.
  double lower;
  // Above this, sell down to it.
  double upper;
  // The position to hold now: the nearest one in the band.
  double target;
} bsnn_band;

// One leg of a book. Shares that are not part of the hedge are a European call with no strike and no expiry.
typedef struct bsnn_leg {
  // The option. It settles by delivery.
  struct bsnn_option option;
  // Its own implied vol.
  double vol;
  // How many are held, each on one share; negative if short.
  double quantity;
} bsnn_leg;

// How a book is hedged.
typedef struct bsnn_trading {
  // The cost of a trade, as a share of its value: 0.001 is 10 bp.
  double cost;
  // The cost of trading one share, in money, on top of that.
  double cost_per_share;
  // Your absolute risk aversion for the whole book, per unit of today's money. One who would pay
  // p to shed a risk with standard deviation s has 2 * p / (s * s).
  double risk_aversion;
  // Years between chances to trade.
  double rebalance;
  // The vol at which the underlying moves, or zero for the legs' mean, weighted by the size of their vegas.
  double path_vol;
  // Shares held now as the hedge.
  double position;
  // Must be zero.
  uint64_t reserved[4];
} bsnn_trading;

// A book's band, in shares.
typedef struct bsnn_book_band {
  // Below this, buy up to it.
  double lower;
  // Above this, sell down to it.
  double upper;
  // The shares to hold now.
  double target;
  // The shares that would leave the book with no delta.
  double delta_hedge;
} bsnn_book_band;

// An investor who splits wealth between one lognormal stock and cash, trading freely.
typedef struct bsnn_investor {
  // One of the BSNN_UTILITY_ values: a function of terminal wealth x.
  uint32_t utility;
  // p, for power utility; else zero.
  double exponent;
  // a, per unit of money, for exponential utility; else zero.
  double risk_aversion;
  // Wealth now.
  double wealth;
  // Years until wealth is judged.
  double horizon;
  // The stock's expected return.
  double drift;
  // The stock's volatility.
  double vol;
  // The interest rate on cash.
  double rate;
  // Must be zero.
  uint64_t reserved[2];
} bsnn_investor;

// What to hold in the stock now.
typedef struct bsnn_allocation {
  // The share of wealth.
  double fraction;
  // The same in money.
  double amount;
} bsnn_allocation;

// A price and its plain derivatives per unit, each with every other input held fixed.
typedef struct bsnn_quote {
  // The present value of one option.
  double price;
  // Against the spot.
  double delta;
  // The second derivative against the spot.
  double gamma;
  // Against the vol, or under Heston the square root of the variance. Divide by 100 for a vol point.
  double vega;
  // The change per year of passing time, in which dividend dates draw nearer too.
  double theta;
  // Against the rate.
  double rho;
  // Against the dividend yield.
  double dividend_rho;
  // One of the BSNN_METHOD_ values, or zero after a failure.
  uint32_t method;
  // Set to zero.
  uint32_t reserved;
} bsnn_quote;









// Success.
#define BSNN_OK 0



#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the ABI that the library has, to compare with BSNN_ABI_VERSION.
uint32_t bsnn_abi_version(void);

// The library's release, such as "0.1.0". The string is static.
const char *bsnn_version(void);

// What a status means. The string is static and never NULL.
const char *bsnn_status_text(bsnn_status status);

// Fits Heston's parameters to a chain. A quote that is bad or has no implied vol is left out, and does
// not fail the call. `fits` and `statuses` get an entry for each quote; either may be NULL.
bsnn_status bsnn_calibrate(const struct bsnn_engine *engine,
                           const struct bsnn_chain *chain,
                           struct bsnn_calibration *result,
                           struct bsnn_quote_fit *fits,
                           bsnn_status *statuses);

// bsnn_calibrate for the model that `start` names, within its box. The search starts from those of its values
// that are not NaN, and if bit k of `held` is set, value k stays as it is. The chain's own start must be NULL.
bsnn_status bsnn_own_calibrate(const struct bsnn_engine *engine,
                               const struct bsnn_chain *chain,
                               const struct bsnn_parameters *start,
                               uint32_t held,
                               struct bsnn_own_calibration *result,
                               struct bsnn_quote_fit *fits,
                               bsnn_status *statuses);

// Makes an engine with the shipped models. European Black-Scholes is served by its closed form.
bsnn_status bsnn_engine_new(struct bsnn_engine **out);

// Makes an engine like `engine`, but with the model at `path` (UTF-8) answering for its family, or if it is
// of your own, for its name.
bsnn_status bsnn_engine_with_model(const struct bsnn_engine *engine,
                                   const char *path,
                                   struct bsnn_engine **out);

// The same for a model file that is already in memory. The bytes are not kept.
bsnn_status bsnn_engine_with_model_bytes(const struct bsnn_engine *engine,
                                         const uint8_t *bytes,
                                         size_t size,
                                         struct bsnn_engine **out);

// The same for the compiled-in model of a family: "european" turns on the European network.
bsnn_status bsnn_engine_with_shipped_model(const struct bsnn_engine *engine,
                                           const char *family,
                                           struct bsnn_engine **out);

// Makes an engine like `engine`, but with one of the BSNN_SOLVER_ settings.
bsnn_status bsnn_engine_with_solver(const struct bsnn_engine *engine,
                                    uint32_t setting,
                                    struct bsnn_engine **out);

// Makes an engine like `engine`, but with the lattice and the grid from 1 to 8 times as fine, to
// audit an answer. Their time grows with the cube of that.
bsnn_status bsnn_engine_with_refinement(const struct bsnn_engine *engine,
                                        uint32_t refinement,
                                        struct bsnn_engine **out);

// Frees an engine, or does nothing for NULL. Engines made from it stay valid.
void bsnn_engine_free(struct bsnn_engine *engine);

// The full message of this thread's last load, or "" if that worked. It is valid until the thread's next load.
const char *bsnn_load_error(void);

// The SHA-256 of the engine's model of a family, such as "american", or of your own of this name.
// The engine owns the string.
bsnn_status bsnn_model_checksum(const struct bsnn_engine *engine,
                                const char *family,
                                const char **out);

// That model's certificate, box, checksum and training config, as JSON. The engine owns the string.
bsnn_status bsnn_model_certificate(const struct bsnn_engine *engine,
                                   const char *family,
                                   const char **out);

// bsnn_status_text, but if the engine's policy of this family, such as "hedging" or "log_utility", refused
// an input, with the range that it covers. The engine owns the string.
bsnn_status bsnn_explain(const struct bsnn_engine *engine,
                         const char *family,
                         bsnn_status status,
                         const char **out);

// The number of the output with a name, such as "dividend_rho". One that this release lacks gets
// BSNN_ERROR_INVALID_ARGUMENT.
bsnn_status bsnn_output_named(const char *name, uint32_t *output);

// The `output_count` outputs that `outputs` lists, up to 64 bsnn_output values in any order, with no more
// work than they need. `values` gets one number for each: NaN if the model has no such output. `method`
// gets a BSNN_METHOD_ value, and may be NULL.
bsnn_status bsnn_evaluate(const struct bsnn_engine *engine,
                          const struct bsnn_option *option,
                          const struct bsnn_market *market,
                          const uint32_t *outputs,
                          size_t output_count,
                          double *values,
                          uint32_t *method);

// bsnn_evaluate for `count` rows. `values` gets `output_count` numbers for one row after another.
bsnn_status bsnn_evaluate_batch(const struct bsnn_engine *engine,
                                size_t count,
                                const struct bsnn_option *options,
                                const struct bsnn_market *markets,
                                const uint32_t *outputs,
                                size_t output_count,
                                double *values,
                                uint32_t *methods,
                                bsnn_status *statuses);

// bsnn_evaluate_batch for `count` options in one market. `vols` has each option's own vol, or is NULL
// for the market's.
bsnn_status bsnn_evaluate_chain(const struct bsnn_engine *engine,
                                size_t count,
                                const struct bsnn_option *options,
                                const struct bsnn_market *market,
                                const double *vols,
                                const uint32_t *outputs,
                                size_t output_count,
                                double *values,
                                uint32_t *methods,
                                bsnn_status *statuses);

// bsnn_evaluate_batch for one option at `count` spots, which take the place of the market's. Those that
// need the lattice share one, so they agree with lone calls to its error and not to the bit. It allocates.
bsnn_status bsnn_evaluate_ladder(const struct bsnn_engine *engine,
                                 size_t count,
                                 const struct bsnn_option *option,
                                 const struct bsnn_market *market,
                                 const double *spots,
                                 const uint32_t *outputs,
                                 size_t output_count,
                                 double *values,
                                 uint32_t *methods,
                                 bsnn_status *statuses);

// For each of `count` quotes on one underlying, the forward that the quotes of its expiry imply. Those with
// no bid or with a crossed market, and a minority of stale ones, do not count. The markets' vol and heston are
// not read, and a European's spot may be zero, for unknown. It allocates.
bsnn_status bsnn_implied_forwards(const struct bsnn_engine *engine,
                                  size_t count,
                                  const struct bsnn_option *options,
                                  const struct bsnn_market *markets,
                                  const double *bids,
                                  const double *asks,
                                  struct bsnn_forward *forwards,
                                  bsnn_status *statuses);

// The band of positions inside which not to trade, and the position to hold now. Any spot is served;
// for another input outside the policy's box, the status names it.
bsnn_status bsnn_hedge(const struct bsnn_engine *engine,
                       const struct bsnn_hedger *hedger,
                       struct bsnn_band *band);

// bsnn_hedge for `count` rows.
bsnn_status bsnn_hedge_batch(const struct bsnn_engine *engine,
                             size_t count,
                             const struct bsnn_hedger *hedgers,
                             struct bsnn_band *bands,
                             bsnn_status *statuses);

// One band for the net of up to 100,000 legs on one underlying. The market's vol is not read. A bad leg fails
// the whole book. With no option left, the band is the delta hedge itself. Past 32 legs it allocates.
bsnn_status bsnn_hedge_book(const struct bsnn_engine *engine,
                            size_t count,
                            const struct bsnn_leg *legs,
                            const struct bsnn_market *market,
                            const struct bsnn_trading *trading,
                            struct bsnn_book_band *band);

// The price's derivative against each of the market's Heston parameters, in that parameter's field.
bsnn_status bsnn_heston_sensitivities(const struct bsnn_engine *engine,
                                      const struct bsnn_option *option,
                                      const struct bsnn_market *market,
                                      struct bsnn_heston *against);

// bsnn_heston_sensitivities for `count` rows.
bsnn_status bsnn_heston_sensitivities_batch(const struct bsnn_engine *engine,
                                            size_t count,
                                            const struct bsnn_option *options,
                                            const struct bsnn_market *markets,
                                            struct bsnn_heston *against,
                                            bsnn_status *statuses);

// The name of the parameter at a place in the `values` of the engine's model of this name, or NULL past the
// last. The engine owns the string.
bsnn_status bsnn_parameter_name(const struct bsnn_engine *engine,
                                const char *model,
                                size_t place,
                                const char **name);

// bsnn_price under a model of your own, which the engine must have loaded. The market's vol must be zero.
bsnn_status bsnn_own_price(const struct bsnn_engine *engine,
                           const struct bsnn_option *option,
                           const struct bsnn_market *market,
                           const struct bsnn_parameters *parameters,
                           double *price);

// bsnn_own_price for `count` rows, each with its own parameters.
bsnn_status bsnn_own_price_batch(const struct bsnn_engine *engine,
                                 size_t count,
                                 const struct bsnn_option *options,
                                 const struct bsnn_market *markets,
                                 const struct bsnn_parameters *parameters,
                                 double *prices,
                                 bsnn_status *statuses);

// bsnn_evaluate_batch under models of your own. BSNN_OUTPUT_BY_PARAMETER1 and those after it are the
// derivatives against the parameters, in their order.
bsnn_status bsnn_own_evaluate_batch(const struct bsnn_engine *engine,
                                    size_t count,
                                    const struct bsnn_option *options,
                                    const struct bsnn_market *markets,
                                    const struct bsnn_parameters *parameters,
                                    const uint32_t *outputs,
                                    size_t output_count,
                                    double *values,
                                    uint32_t *methods,
                                    bsnn_status *statuses);

// What to hold in the stock now. Outside the policy's box, the status names the input.
bsnn_status bsnn_allocate(const struct bsnn_engine *engine,
                          const struct bsnn_investor *investor,
                          struct bsnn_allocation *allocation);

// bsnn_allocate for `count` rows.
bsnn_status bsnn_allocate_batch(const struct bsnn_engine *engine,
                                size_t count,
                                const struct bsnn_investor *investors,
                                struct bsnn_allocation *allocations,
                                bsnn_status *statuses);

// The present value of one option.
bsnn_status bsnn_price(const struct bsnn_engine *engine,
                       const struct bsnn_option *option,
                       const struct bsnn_market *market,
                       double *price);

// The price, the Greeks and the method. The price has the same bits as from bsnn_price.
bsnn_status bsnn_greeks(const struct bsnn_engine *engine,
                        const struct bsnn_option *option,
                        const struct bsnn_market *market,
                        struct bsnn_quote *quote);

// The Black-Scholes vol at which bsnn_price gives `price`. The market's own vol and heston are not used.
bsnn_status bsnn_implied_vol(const struct bsnn_engine *engine,
                             const struct bsnn_option *option,
                             const struct bsnn_market *market,
                             double price,
                             double *vol);

// The spot at or below which an American put is best exercised now, or at or above which a call is.
// If it is never exercised early, that is zero for a put and infinite for a call. The market's spot
// is not used.
bsnn_status bsnn_exercise_boundary(const struct bsnn_engine *engine,
                                   const struct bsnn_option *option,
                                   const struct bsnn_market *market,
                                   double *boundary);

// bsnn_price for `count` rows.
bsnn_status bsnn_price_batch(const struct bsnn_engine *engine,
                             size_t count,
                             const struct bsnn_option *options,
                             const struct bsnn_market *markets,
                             double *prices,
                             bsnn_status *statuses);

// bsnn_greeks for `count` rows.
bsnn_status bsnn_greeks_batch(const struct bsnn_engine *engine,
                              size_t count,
                              const struct bsnn_option *options,
                              const struct bsnn_market *markets,
                              struct bsnn_quote *quotes,
                              bsnn_status *statuses);

// bsnn_implied_vol for `count` rows.
bsnn_status bsnn_implied_vol_batch(const struct bsnn_engine *engine,
                                   size_t count,
                                   const struct bsnn_option *options,
                                   const struct bsnn_market *markets,
                                   const double *prices,
                                   double *vols,
                                   bsnn_status *statuses);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* BSNN_H */
