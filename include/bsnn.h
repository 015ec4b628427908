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
 * Threads   An engine never changes, and is safe from any number of threads. On the exact and network
 *           routes a query takes no lock and allocates nothing. The library starts no threads, prints
 *           nothing, and lets no panic reach the host.
 */

#ifndef BSNN_H
#define BSNN_H

#include <stddef.h>
#include <stdint.h>

#define PremiumShape_OUTPUTS 11

// The version of the ABI that this header describes. It changes only if existing programs would break.
#define BSNN_ABI_VERSION 1

// Use the solvers wherever no network is certified. This is the default.
#define BSNN_SOLVER_WHEN_NEEDED 1

// Use the solvers in place of the networks: to audit an answer, or keep one method across bumps.
#define BSNN_SOLVER_ALWAYS 2

// Use no solver, for a hard bound on latency: a query that needs one gets BSNN_ERROR_SOLVER_FORBIDDEN.
#define BSNN_SOLVER_NEVER 3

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
  // The risk aversion, times the money at stake, is outside the policy's box.
  BSNN_ERROR_RISK_AVERSION_OUTSIDE_BOX = 65,
  // The query needs the solver, which this engine is forbidden to use.
  BSNN_ERROR_SOLVER_FORBIDDEN = 80,
  // With cash dividends or two exercise boundaries: vol × √expiry is above 30, or the rate or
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
  // No single spot parts exercise from holding: the option is European, has cash dividends or
  // has two boundaries.
  BSNN_ERROR_NO_SINGLE_BOUNDARY = 86,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum bsnn_error bsnn_error;
#else
typedef uint32_t bsnn_error;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A formula that the kernel runs.
typedef struct Vectorised Vectorised;

// Answers queries. It never changes once made, and is safe from any number of threads.
typedef struct bsnn_engine bsnn_engine;

// The result of a call or of one row: BSNN_OK, or a bsnn_error.
typedef uint32_t bsnn_status;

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

// The underlying and its market.
typedef struct bsnn_market {
  // The price of the underlying.
  double spot;
  // The interest rate.
  double rate;
  // The dividend yield. For an option on a future, set it to the rate.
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
  uint64_t reserved[3];
} bsnn_market;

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

// Makes an engine with the shipped models. European Black-Scholes is served by its closed form.
bsnn_status bsnn_engine_new(struct bsnn_engine **out);

// Makes an engine like `engine`, but with the model at `path` (UTF-8) answering for its family.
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

// Frees an engine, or does nothing for NULL. Engines made from it stay valid.
void bsnn_engine_free(struct bsnn_engine *engine);

// The full message of this thread's last load, or "" if that worked. It is valid until the thread's next load.
const char *bsnn_load_error(void);

// The SHA-256 of the engine's model of a family, such as "american". The engine owns the string.
bsnn_status bsnn_model_checksum(const struct bsnn_engine *engine,
                                const char *family,
                                const char **out);

// That model's certificate, box, checksum and training config, as JSON. The engine owns the string.
bsnn_status bsnn_model_certificate(const struct bsnn_engine *engine,
                                   const char *family,
                                   const char **out);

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

// The Black-Scholes vol at which bsnn_price gives `price`. The market's own vol is not used.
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
