/* The C ABI's guarantees, as a C program sees them. Run from the repository's root. */
#undef NDEBUG
#include <assert.h>
#include <bsnn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 61, THREADS = 8 };

static const bsnn_option PUT = {.type = BSNN_PUT, .exercise = BSNN_AMERICAN, .strike = 40, .expiry = 1};
static const bsnn_market MARKET = {.spot = 36, .rate = 0.06, .vol = 0.2};
static const bsnn_dividend DIVIDEND = {.time = 0.5, .amount = 1};
static bsnn_engine *engine;

/* These sizes are the ABI: new fields come out of the reserved ones. */
static_assert(sizeof(bsnn_option) == 48 && sizeof(bsnn_market) == 80 && sizeof(bsnn_quote) == 64, "sizes");
static_assert(sizeof(bsnn_investor) == 80 && sizeof(bsnn_heston) == 40, "sizes");

static void expect_refusal(bsnn_option option, bsnn_market market, bsnn_status expected) {
    double price = 0;
    bsnn_quote quote = {0};
    assert(bsnn_price(engine, &option, &market, &price) == expected && isnan(price));
    assert(bsnn_greeks(engine, &option, &market, &quote) == expected && isnan(quote.rho) && quote.method == 0);
    assert(strcmp(bsnn_status_text(expected), bsnn_status_text(9999)) != 0);
}

static void bad_structs_are_refused(void) {
    bsnn_option option = PUT;
    bsnn_market market = MARKET;
    bsnn_heston heston = {0.04, 1, 0.04, 0.5, -0.5};
    option.type = 0, expect_refusal(option, MARKET, BSNN_ERROR_INVALID_TYPE);
    option = PUT, option.exercise = 0xffffffff, expect_refusal(option, MARKET, BSNN_ERROR_INVALID_EXERCISE);
    option = PUT, option.reserved[2] = 1, expect_refusal(option, MARKET, BSNN_ERROR_RESERVED_FIELD);
    market.reserved[0] = 1, expect_refusal(PUT, market, BSNN_ERROR_RESERVED_FIELD);
    market = MARKET, market.heston = &heston, expect_refusal(PUT, market, BSNN_ERROR_VOL_AND_HESTON);
    market = MARKET, market.future = 2, expect_refusal(PUT, market, BSNN_ERROR_INVALID_FUTURE);
    market = MARKET, market.dividend_count = 1, expect_refusal(PUT, market, BSNN_ERROR_NULL_POINTER);
    market.dividends = &DIVIDEND, market.dividend_count = SIZE_MAX, expect_refusal(PUT, market, BSNN_ERROR_TOO_MANY_DIVIDENDS);
}

static void null_pointers_and_empty_batches_are_safe(void) {
    double price = 0;
    bsnn_status status = BSNN_OK;
    bsnn_engine *other = engine;
    assert(bsnn_engine_new(NULL) == BSNN_ERROR_NULL_POINTER);
    assert(bsnn_engine_with_model(engine, NULL, &other) == BSNN_ERROR_NULL_POINTER && other == NULL);
    assert(bsnn_price(NULL, &PUT, &MARKET, &price) == BSNN_ERROR_NULL_POINTER && isnan(price));
    assert(bsnn_price(engine, NULL, &MARKET, &price) == BSNN_ERROR_NULL_POINTER);
    assert(bsnn_greeks(engine, &PUT, &MARKET, NULL) == BSNN_ERROR_NULL_POINTER);
    price = 0;
    assert(bsnn_price_batch(engine, 1, &PUT, NULL, &price, &status) == BSNN_ERROR_NULL_POINTER);
    assert(isnan(price) && status == BSNN_ERROR_NULL_POINTER);
    assert(bsnn_price_batch(engine, SIZE_MAX, &PUT, &MARKET, &price, NULL) == BSNN_ERROR_INVALID_ARGUMENT);
    assert(bsnn_price_batch(engine, 0, NULL, NULL, NULL, NULL) == BSNN_OK);
    assert(bsnn_greeks_batch(engine, 0, NULL, NULL, NULL, NULL) == BSNN_OK);
    assert(bsnn_implied_vol_batch(engine, 0, NULL, NULL, NULL, NULL, NULL) == BSNN_OK);
    uint32_t output;
    assert(bsnn_output_named("speed", &output) == BSNN_ERROR_INVALID_ARGUMENT);
    assert(bsnn_evaluate(engine, &PUT, &MARKET, &output, 1, &price, NULL) == BSNN_ERROR_INVALID_ARGUMENT && isnan(price));
    assert(bsnn_output_named("delta", &output) == BSNN_OK && output == BSNN_OUTPUT_DELTA);
    assert(bsnn_evaluate(engine, &PUT, &MARKET, &output, 1, NULL, NULL) == BSNN_ERROR_NULL_POINTER);
    assert(bsnn_evaluate(engine, &PUT, &MARKET, &output, 1, &price, NULL) == BSNN_OK && price < -0.5);
    assert(bsnn_evaluate_batch(engine, 0, NULL, NULL, &output, 1, NULL, NULL, NULL) == BSNN_OK);
    assert(bsnn_allocate_batch(engine, 0, NULL, NULL, NULL) == BSNN_OK);
    bsnn_engine_free(NULL);
}

static uint32_t method_of(const bsnn_engine *of, bsnn_option option) {
    bsnn_quote quote;
    bsnn_greeks(of, &option, &MARKET, &quote);
    return quote.method;
}

static void engines_are_derived_and_described(void) {
    bsnn_engine *loaded, *auditing;
    const char *checksum, *certificate;
    bsnn_option european = PUT;
    european.exercise = BSNN_EUROPEAN;
    assert(bsnn_abi_version() == BSNN_ABI_VERSION);
    assert(bsnn_engine_with_model(engine, "no/such.onnx", &loaded) == BSNN_ERROR_MODEL_UNREADABLE);
    assert(strstr(bsnn_load_error(), "no/such.onnx"));
    assert(bsnn_engine_with_model(engine, "examples/book.csv", &loaded) == BSNN_ERROR_MODEL_REFUSED);
    assert(strstr(bsnn_load_error(), "not a bsnn model"));
    assert(bsnn_model_checksum(engine, "european", &checksum) == BSNN_ERROR_NO_MODEL);

    assert(bsnn_engine_with_shipped_model(engine, "heston", &loaded) != BSNN_OK && strstr(bsnn_load_error(), "heston_european"));
    assert(bsnn_engine_with_model(engine, "models/european.onnx", &loaded) == BSNN_OK && !*bsnn_load_error());
    assert(method_of(engine, european) == BSNN_METHOD_EXACT && method_of(loaded, european) == BSNN_METHOD_NETWORK);
    assert(bsnn_model_checksum(loaded, "european", &checksum) == BSNN_OK && strlen(checksum) == 64);
    assert(bsnn_model_certificate(loaded, "european", &certificate) == BSNN_OK && strstr(certificate, "\"p99\""));

    assert(bsnn_engine_with_solver(loaded, 0, &auditing) == BSNN_ERROR_INVALID_ARGUMENT);
    assert(bsnn_engine_with_solver(loaded, BSNN_SOLVER_ALWAYS, &auditing) == BSNN_OK);
    bsnn_engine_free(loaded);
    assert(method_of(auditing, PUT) == BSNN_METHOD_SOLVER);
    bsnn_engine_free(auditing);
}

static void policies_and_boundaries_answer(void) {
    bsnn_investor investor = {.utility = BSNN_UTILITY_LOG, .wealth = 100, .horizon = 1, .drift = 0.02, .vol = 0.2};
    bsnn_allocation allocation;
    double boundary;
    assert(bsnn_allocate(engine, &investor, &allocation) == BSNN_OK && fabs(allocation.amount - 50) < 1);
    investor.exponent = 0.5;
    assert(bsnn_allocate(engine, &investor, &allocation) == BSNN_ERROR_UNUSED_EXPONENT && isnan(allocation.fraction));
    assert(bsnn_exercise_boundary(engine, &PUT, &MARKET, &boundary) == BSNN_OK && fabs(boundary - 32.9) < 0.1);
}

/* A mixed batch with bad rows in it has the bits of its rows priced alone. */
static void *batch_matches_single_calls(void *unused) {
    bsnn_option options[ROWS];
    bsnn_market markets[ROWS];
    double prices[ROWS], vols[ROWS];
    bsnn_quote quotes[ROWS];
    bsnn_status statuses[ROWS];
    for (int row = 0; row < ROWS; ++row) {
        options[row] = PUT, markets[row] = MARKET;
        options[row].exercise = row % 3 ? BSNN_AMERICAN : BSNN_EUROPEAN;
        markets[row].spot += 0.2 * row;
    }
    markets[7].dividends = &DIVIDEND, markets[7].dividend_count = 1;
    markets[20].spot = NAN, options[50].type = 3;
    assert(bsnn_greeks_batch(engine, ROWS, options, markets, quotes, NULL) == BSNN_ERROR_INVALID_SPOT);
    assert(bsnn_price_batch(engine, ROWS, options, markets, prices, statuses) == BSNN_ERROR_INVALID_SPOT);
    bsnn_implied_vol_batch(engine, ROWS, options, markets, prices, vols, NULL);
    for (int row = 0; row < ROWS; ++row) {
        bsnn_quote alone;
        assert(bsnn_greeks(engine, &options[row], &markets[row], &alone) == statuses[row]);
        assert(memcmp(&alone, &quotes[row], sizeof alone) == 0 && memcmp(&alone.price, &prices[row], sizeof(double)) == 0);
        assert(row == 20 || row == 50 ? isnan(vols[row]) : fabs(vols[row] - 0.2) < 1e-5);
    }
    return unused;
}

static void curves_chains_and_ladders_answer(void) {
    const bsnn_point rates[] = {{0.25, 0.07}, {1, 0.05}}, backwards[] = {{1, 0.05}, {0.25, 0.07}};
    bsnn_curves curves = {.rate_curve = {backwards, 2}};
    bsnn_market market = MARKET;
    market.rate = 0, market.curves = &curves, expect_refusal(PUT, market, BSNN_ERROR_RATE_CURVE_OUT_OF_ORDER);
    curves.rate_curve.points = NULL, expect_refusal(PUT, market, BSNN_ERROR_NULL_POINTER);
    curves.rate_curve.points = rates, curves.reserved[7] = 1, expect_refusal(PUT, market, BSNN_ERROR_RESERVED_FIELD);
    curves.reserved[7] = 0;

    const uint32_t wanted = BSNN_OUTPUT_PRICE;
    const bsnn_option options[] = {PUT, PUT};
    const double vols[] = {market.vol, 2 * market.vol}, spots[] = {market.spot, 1.1 * market.spot};
    double price, finer, values[2];
    assert(bsnn_price(engine, &PUT, &market, &price) == BSNN_OK);
    assert(bsnn_evaluate_chain(engine, 2, options, &market, vols, &wanted, 1, values, NULL, NULL) == BSNN_OK && values[0] == price && values[1] > price);
    assert(bsnn_evaluate_chain(engine, 2, options, &market, NULL, &wanted, 1, values, NULL, NULL) == BSNN_OK && values[1] == price);
    assert(bsnn_evaluate_ladder(engine, 2, &PUT, &market, spots, &wanted, 1, values, NULL, NULL) == BSNN_OK && fabs(values[0] - price) < 1e-3 && values[1] < price);
    bsnn_engine *audit;
    assert(bsnn_engine_with_refinement(engine, 0, &audit) == BSNN_ERROR_INVALID_ARGUMENT && bsnn_engine_with_refinement(engine, 3, &audit) == BSNN_OK);
    assert(bsnn_price(audit, &PUT, &market, &finer) == BSNN_OK && finer != price && fabs(finer - price) < 1e-3);
    bsnn_engine_free(audit);
}

static void books_and_own_models_answer(void) {
    const bsnn_leg legs[] = {{PUT, 0.2, -1000}, {{.type = BSNN_CALL, .exercise = BSNN_EUROPEAN}, 0, -300}};
    bsnn_trading trading = {.cost = 0.001, .risk_aversion = 1e-3, .rebalance = 0.004};
    bsnn_book_band band, with_shares;
    assert(bsnn_hedge_book(engine, 1, legs, &MARKET, &trading, &band) == BSNN_OK && band.lower < band.delta_hedge && band.delta_hedge < band.upper && band.target == band.upper);
    assert(bsnn_hedge_book(engine, 2, legs, &MARKET, &trading, &with_shares) == BSNN_OK && fabs(with_shares.lower - band.lower - 300) < 1e-6);
    assert(bsnn_hedge_book(engine, 0, NULL, &MARKET, &trading, &band) == BSNN_OK && band.upper == 0);
    assert(bsnn_hedge_book(engine, SIZE_MAX, legs, &MARKET, &trading, &band) == BSNN_ERROR_TOO_MANY_LEGS && isnan(band.target));
    assert(bsnn_hedge_book(engine, 1, legs, &MARKET, NULL, &band) == BSNN_ERROR_NULL_POINTER);

    bsnn_engine *own;
    const bsnn_option put = {.type = BSNN_PUT, .exercise = BSNN_EUROPEAN, .strike = 1, .expiry = 1};
    const bsnn_market market = {.spot = 1};
    bsnn_parameters sabr = {"sabr", {0.25, 0.5, 0.6, -0.4}};
    const char *text;
    double price;
    assert(bsnn_own_price(engine, &put, &market, &sabr, &price) == BSNN_ERROR_UNKNOWN_MODEL);
    assert(bsnn_engine_with_model(engine, "models/sabr.onnx", &own) == BSNN_OK && bsnn_model_checksum(own, "sabr", &text) == BSNN_OK);
    assert(bsnn_own_price(own, &put, &market, &sabr, &price) == BSNN_OK && fabs(price - 0.1) < 0.01);
    assert(bsnn_own_price(own, &put, &market, NULL, &price) == BSNN_ERROR_NULL_POINTER);
    memset(sabr.model, 's', sizeof sabr.model);
    assert(bsnn_own_price(own, &put, &market, &sabr, &price) == BSNN_ERROR_UNKNOWN_MODEL);
    bsnn_engine_free(own);
}

int main(void) {
    pthread_t threads[THREADS];
    assert(bsnn_engine_new(&engine) == BSNN_OK);
    bad_structs_are_refused();
    null_pointers_and_empty_batches_are_safe();
    engines_are_derived_and_described();
    policies_and_boundaries_answer();
    curves_chains_and_ladders_answer();
    books_and_own_models_answer();
    for (int i = 0; i < THREADS; ++i) assert(pthread_create(&threads[i], NULL, batch_matches_single_calls, NULL) == 0);
    for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
    bsnn_engine_free(engine);
    puts("the C ABI keeps its guarantees");
    return 0;
}
