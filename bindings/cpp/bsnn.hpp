// libbsnn for C++17, header only. Units and guarantees are those at the top of bsnn.h.
//
// The structs here are the C ones with constructors, so a batch is passed on without a copy. A single
// call throws bsnn::Error; a batch gives each row a status, since one bad row must not spoil the rest.
#pragma once

#include <bsnn.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bsnn {

enum class Type : std::uint32_t { call = BSNN_CALL, put = BSNN_PUT };
enum class Exercise : std::uint32_t { european = BSNN_EUROPEAN, american = BSNN_AMERICAN };
enum class Method : std::uint32_t { none = 0, exact = BSNN_METHOD_EXACT, network = BSNN_METHOD_NETWORK, solver = BSNN_METHOD_SOLVER };
enum class Solver : std::uint32_t { when_needed = BSNN_SOLVER_WHEN_NEEDED, always = BSNN_SOLVER_ALWAYS, never = BSNN_SOLVER_NEVER };
enum class Quoted : std::uint32_t { prices = BSNN_QUOTES_PRICES, vols = BSNN_QUOTES_VOLS };

using Status = bsnn_status;
using Heston = bsnn_heston;
using Dividend = bsnn_dividend;
using Point = bsnn_point;
using Allocation = bsnn_allocation;
using Band = bsnn_band;
using BookBand = bsnn_book_band;
using Forward = bsnn_forward;
using QuoteFit = bsnn_quote_fit;

inline std::string_view text(Status status) noexcept { return bsnn_status_text(status); }

// A failed call. Its message names the input at fault.
class Error : public std::runtime_error {
 public:
  Error(Status status, const char* message) : std::runtime_error(message), status_(status) {}
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

struct Option : bsnn_option {
  Option() noexcept : bsnn_option{} {}
  Option(Type type, Exercise exercise, double strike, double expiry) noexcept
      : bsnn_option{static_cast<std::uint32_t>(type), static_cast<std::uint32_t>(exercise), strike, expiry, {}} {}
};

// It only points to the points, which must outlive it.
inline bsnn_curve curve(const std::vector<Point>& points) noexcept { return {points.data(), points.size()}; }
bsnn_curve curve(std::vector<Point>&&) = delete;

// Set the fields by name, each with curve().
struct Curves : bsnn_curves {
  Curves() noexcept : bsnn_curves{} {}
};

// Set the fields by name. It only points to its Heston parameters, dividends and curves, which must outlive it.
struct Market : bsnn_market {
  Market() noexcept : bsnn_market{} {}
  void set_dividends(const std::vector<Dividend>& cash) noexcept {
    dividends = cash.data();
    dividend_count = cash.size();
  }
  void set_dividends(std::vector<Dividend>&&) = delete;
};

struct Quote : bsnn_quote {
  Method priced_by() const noexcept { return static_cast<Method>(method); }
};

struct Investor : bsnn_investor {
  static Investor log() noexcept { return with(BSNN_UTILITY_LOG, 0, 0); }
  static Investor power(double exponent) noexcept { return with(BSNN_UTILITY_POWER, exponent, 0); }
  static Investor exponential(double risk_aversion) noexcept { return with(BSNN_UTILITY_EXPONENTIAL, 0, risk_aversion); }

 private:
  static Investor with(std::uint32_t utility, double exponent, double risk_aversion) noexcept { return {{utility, exponent, risk_aversion, 0, 0, 0, 0, 0, {}}}; }
};

struct Hedger : bsnn_hedger {
  explicit Hedger(Type kind) noexcept : bsnn_hedger{} { type = static_cast<std::uint32_t>(kind); }
};

struct Leg : bsnn_leg {
  Leg(const Option& contract, double implied_vol, double held) noexcept : bsnn_leg{contract, implied_vol, held} {}
  // Shares that are not part of the hedge.
  static Leg shares(double held) noexcept { return {{Type::call, Exercise::european, 0, 0}, 0, held}; }
};

// Set the fields by name.
struct Trading : bsnn_trading {
  Trading() noexcept : bsnn_trading{} {}
};

// A model of your own, with values in the order of Engine::parameter_names.
struct Parameters : bsnn_parameters {
  Parameters(std::string_view name, const std::vector<double>& numbers) : bsnn_parameters{} {
    if (name.size() >= sizeof model) throw Error(BSNN_ERROR_UNKNOWN_MODEL, bsnn_status_text(BSNN_ERROR_UNKNOWN_MODEL));
    if (numbers.size() > BSNN_MAX_PARAMETERS) throw Error(BSNN_ERROR_INVALID_PARAMETERS, bsnn_status_text(BSNN_ERROR_INVALID_PARAMETERS));
    name.copy(model, name.size());
    std::copy(numbers.begin(), numbers.end(), values);
  }
};

// A batch's results. Where a status is not BSNN_OK, the numbers are NaN.
template <class Value>
struct Batch {
  std::vector<Value> values;
  std::vector<Status> statuses;
  // That of the first bad row.
  Status status = BSNN_OK;
};

// The outputs that were asked for: `width` numbers for one row after another.
struct Evaluation {
  std::size_t width = 0;
  std::vector<double> values;
  std::vector<std::uint32_t> methods;
  std::vector<Status> statuses;
  Status status = BSNN_OK;
  double at(std::size_t row, std::size_t output) const { return values.at(row * width + output); }
};

struct Calibration : bsnn_calibration {
  Batch<QuoteFit> quotes;
};

struct OwnCalibration : bsnn_own_calibration {
  Batch<QuoteFit> quotes;
};

static_assert(sizeof(Option) == sizeof(bsnn_option) && sizeof(Market) == sizeof(bsnn_market) && sizeof(Quote) == sizeof(bsnn_quote) &&
              sizeof(Investor) == sizeof(bsnn_investor) && sizeof(Hedger) == sizeof(bsnn_hedger) && sizeof(Leg) == sizeof(bsnn_leg) &&
              sizeof(Parameters) == sizeof(bsnn_parameters));

// Copies share one engine, which never changes and is safe from any number of threads.
class Engine {
 public:
  Engine() {
    if (bsnn_abi_version() != BSNN_ABI_VERSION) throw Error(BSNN_ERROR_INVALID_ARGUMENT, "libbsnn has another ABI than bsnn.h");
    handle_.reset(call<bsnn_engine*>(bsnn_engine_new), bsnn_engine_free);
  }

  [[nodiscard]] Engine with_model(const std::string& path) const { return derived(bsnn_engine_with_model, path.c_str()); }
  [[nodiscard]] Engine with_model(const std::uint8_t* bytes, std::size_t size) const { return derived(bsnn_engine_with_model_bytes, bytes, size); }
  [[nodiscard]] Engine with_shipped_model(const std::string& family) const { return derived(bsnn_engine_with_shipped_model, family.c_str()); }
  [[nodiscard]] Engine with_solver(Solver setting) const { return derived(bsnn_engine_with_solver, static_cast<std::uint32_t>(setting)); }
  [[nodiscard]] Engine with_refinement(std::uint32_t times) const { return derived(bsnn_engine_with_refinement, times); }

  std::string checksum(const std::string& family) const { return call<const char*>(bsnn_model_checksum, get(), family.c_str()); }
  // As JSON.
  std::string certificate(const std::string& family) const { return call<const char*>(bsnn_model_certificate, get(), family.c_str()); }

  double price(const Option& option, const Market& market) const { return call<double>(bsnn_price, get(), &option, &market); }
  Quote greeks(const Option& option, const Market& market) const { return call<Quote>(bsnn_greeks, get(), &option, &market); }
  double implied_vol(const Option& option, const Market& market, double price) const { return call<double>(bsnn_implied_vol, get(), &option, &market, price); }
  double exercise_boundary(const Option& option, const Market& market) const { return call<double>(bsnn_exercise_boundary, get(), &option, &market); }
  Heston heston_sensitivities(const Option& option, const Market& market) const { return call<Heston>(bsnn_heston_sensitivities, get(), &option, &market); }
  Allocation allocate(const Investor& investor) const {
    return ask<Allocation>(investor.utility == BSNN_UTILITY_LOG ? "log_utility" : investor.utility == BSNN_UTILITY_POWER ? "power_utility" : "exponential_utility", bsnn_allocate, &investor);
  }
  Band hedge(const Hedger& hedger) const { return ask<Band>("hedging", bsnn_hedge, &hedger); }
  BookBand hedge_book(const std::vector<Leg>& book, const Market& market, const Trading& trading) const {
    return ask<BookBand>("book_hedging", bsnn_hedge_book, book.size(), book.data(), &market, &trading);
  }
  // One number for each of `outputs`, such as BSNN_OUTPUT_DELTA.
  std::vector<double> evaluate(const Option& option, const Market& market, const std::vector<std::uint32_t>& outputs) const {
    std::vector<double> values(outputs.size());
    check(bsnn_evaluate(get(), &option, &market, outputs.data(), outputs.size(), values.data(), nullptr));
    return values;
  }

  // Batches. Passing the last result back in as `reuse` avoids allocating.
  Batch<double> price(const std::vector<Option>& options, const std::vector<Market>& markets, Batch<double> reuse = {}) const {
    return batch(bsnn_price_batch, std::move(reuse), options, markets);
  }
  Batch<Quote> greeks(const std::vector<Option>& options, const std::vector<Market>& markets, Batch<Quote> reuse = {}) const {
    return batch(bsnn_greeks_batch, std::move(reuse), options, markets);
  }
  Batch<double> implied_vol(const std::vector<Option>& options, const std::vector<Market>& markets, const std::vector<double>& prices, Batch<double> reuse = {}) const {
    return batch(bsnn_implied_vol_batch, std::move(reuse), options, markets, prices);
  }
  // For each quote of one underlying, the forward of its expiry.
  Batch<Forward> implied_forwards(const std::vector<Option>& options, const std::vector<Market>& markets, const std::vector<double>& bids, const std::vector<double>& asks,
                                  Batch<Forward> reuse = {}) const {
    return batch(bsnn_implied_forwards, std::move(reuse), options, markets, bids, asks);
  }
  Batch<Heston> heston_sensitivities(const std::vector<Option>& options, const std::vector<Market>& markets, Batch<Heston> reuse = {}) const {
    return batch(bsnn_heston_sensitivities_batch, std::move(reuse), options, markets);
  }
  Evaluation evaluate(const std::vector<Option>& options, const std::vector<Market>& markets, const std::vector<std::uint32_t>& outputs, Evaluation reuse = {}) const {
    return tabulate(bsnn_evaluate_batch, common_size(options, markets), outputs, std::move(reuse), options.data(), markets.data());
  }
  // Options in one market, each at its own vol; with no `vols`, at the market's.
  Evaluation chain(const std::vector<Option>& options, const Market& market, const std::vector<double>& vols, const std::vector<std::uint32_t>& outputs, Evaluation reuse = {}) const {
    return tabulate(bsnn_evaluate_chain, vols.empty() ? options.size() : common_size(options, vols), outputs, std::move(reuse), options.data(), &market, vols.empty() ? nullptr : vols.data());
  }
  // One option at many spots.
  Evaluation ladder(const Option& option, const Market& market, const std::vector<double>& spots, const std::vector<std::uint32_t>& outputs, Evaluation reuse = {}) const {
    return tabulate(bsnn_evaluate_ladder, spots.size(), outputs, std::move(reuse), &option, &market, spots.data());
  }
  Batch<Allocation> allocate(const std::vector<Investor>& investors, Batch<Allocation> reuse = {}) const { return batch(bsnn_allocate_batch, std::move(reuse), investors); }
  Batch<Band> hedge(const std::vector<Hedger>& hedgers, Batch<Band> reuse = {}) const { return batch(bsnn_hedge_batch, std::move(reuse), hedgers); }

  // Models of your own, once with_model has loaded them.
  std::vector<std::string> parameter_names(const std::string& model) const {
    std::vector<std::string> names;
    while (const char* name = call<const char*>(bsnn_parameter_name, get(), model.c_str(), names.size())) names.emplace_back(name);
    return names;
  }
  double own_price(const Option& option, const Market& market, const Parameters& parameters) const { return call<double>(bsnn_own_price, get(), &option, &market, &parameters); }
  Batch<double> own_price(const std::vector<Option>& options, const std::vector<Market>& markets, const std::vector<Parameters>& parameters, Batch<double> reuse = {}) const {
    return batch(bsnn_own_price_batch, std::move(reuse), options, markets, parameters);
  }
  Evaluation own_evaluate(const std::vector<Option>& options, const std::vector<Market>& markets, const std::vector<Parameters>& parameters, const std::vector<std::uint32_t>& outputs,
                          Evaluation reuse = {}) const {
    return tabulate(bsnn_own_evaluate_batch, common_size(options, markets, parameters), outputs, std::move(reuse), options.data(), markets.data(), parameters.data());
  }
  // It starts from those of `start`'s values that are not NaN, and holds value k if bit k of `held` is set.
  OwnCalibration own_calibrate(const std::vector<Option>& options, const std::vector<Market>& markets, Quoted quoted_as, const std::vector<double>& quotes, const Parameters& start,
                               std::uint32_t held = 0, const std::vector<double>& weights = {}) const {
    return fit<OwnCalibration>(bsnn_own_calibrate, chain_of(options, markets, quoted_as, quotes, weights, nullptr), &start, held);
  }

  // Check `converged` and `undetermined` before using the result. Empty weights are equal ones.
  Calibration calibrate(const std::vector<Option>& options, const std::vector<Market>& markets, Quoted quoted_as, const std::vector<double>& quotes,
                        const std::vector<double>& weights = {}, const Heston* start = nullptr) const {
    return fit<Calibration>(bsnn_calibrate, chain_of(options, markets, quoted_as, quotes, weights, start));
  }

  // For calling the C functions directly.
  const bsnn_engine* get() const noexcept { return handle_.get(); }

 private:
  explicit Engine(bsnn_engine* handle) : handle_(handle, bsnn_engine_free) {}

  static void check(Status status) {
    if (status == BSNN_OK) return;
    const bool is_load = status == BSNN_ERROR_MODEL_UNREADABLE || status == BSNN_ERROR_MODEL_REFUSED;
    throw Error(status, is_load ? bsnn_load_error() : bsnn_status_text(status));
  }

  template <class Result, class Function, class... Inputs>
  static Result call(Function function, Inputs... inputs) {
    Result result;
    check(function(inputs..., &result));
    return result;
  }

  static bsnn_chain chain_of(const std::vector<Option>& options, const std::vector<Market>& markets, Quoted quoted_as, const std::vector<double>& quotes,
                             const std::vector<double>& weights, const Heston* start) {
    const std::size_t count = common_size(options, markets, quotes, weights.empty() ? quotes : weights);
    return {count, options.data(), markets.data(), quotes.data(), weights.empty() ? nullptr : weights.data(), start, static_cast<std::uint32_t>(quoted_as), {}};
  }

  template <class Result, class Function, class... Inputs>
  Result fit(Function function, const bsnn_chain& quoted, Inputs... inputs) const {
    Result result{{}, {std::vector<QuoteFit>(quoted.count), std::vector<Status>(quoted.count)}};
    check(function(get(), &quoted, inputs..., &result, result.quotes.values.data(), result.quotes.statuses.data()));
    for (const Status status : result.quotes.statuses) result.quotes.status = result.quotes.status ? result.quotes.status : status;
    return result;
  }

  // A policy's refusal says what range it covers.
  template <class Result, class Function, class... Inputs>
  Result ask(const char* family, Function function, Inputs... inputs) const {
    Result result;
    const char* message = nullptr;
    const Status status = function(get(), inputs..., &result);
    if (status != BSNN_OK && bsnn_explain(get(), family, status, &message) == BSNN_OK) throw Error(status, message);
    check(status);
    return result;
  }

  template <class Function, class... Inputs>
  Engine derived(Function function, Inputs... inputs) const {
    return Engine(call<bsnn_engine*>(function, get(), inputs...));
  }

  template <class First, class... Rest>
  static std::size_t common_size(const First& first, const Rest&... rest) {
    if (((rest.size() != first.size()) || ...)) throw Error(BSNN_ERROR_INVALID_ARGUMENT, "the inputs of a batch differ in length");
    return first.size();
  }

  template <class Function, class Value, class... Columns>
  Batch<Value> batch(Function function, Batch<Value> result, const Columns&... columns) const {
    const std::size_t count = common_size(columns...);
    result.values.resize(count);
    result.statuses.resize(count);
    result.status = function(get(), count, columns.data()..., result.values.data(), result.statuses.data());
    return result;
  }

  template <class Function, class... Inputs>
  Evaluation tabulate(Function function, std::size_t count, const std::vector<std::uint32_t>& outputs, Evaluation result, Inputs... inputs) const {
    result.width = outputs.size();
    result.values.resize(count * result.width);
    result.methods.resize(count);
    result.statuses.resize(count);
    result.status = function(get(), count, inputs..., outputs.data(), result.width, result.values.data(), result.methods.data(), result.statuses.data());
    return result;
  }

  std::shared_ptr<bsnn_engine> handle_;
};

}  // namespace bsnn
