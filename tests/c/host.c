/* Whatever floating-point mode the host is in, every call gives the same bits and leaves that mode set.
 * Run from the repository's root. */
#define _GNU_SOURCE
#undef NDEBUG
#include <assert.h>
#include <bsnn.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { ROWS = 15, MODES = 7 };

typedef struct {
    bsnn_quote quotes[ROWS], alone;
    double prices[ROWS], vols[ROWS], values[2 * ROWS], boundary;
    bsnn_heston against[ROWS];
    bsnn_status statuses[ROWS];
    bsnn_calibration fit;
    bsnn_band bands[3];
    bsnn_allocation allocations[3];
    char certificate[2000], text[100];
} results;

static void set_mode(int mode) {
    static const int ROUNDINGS[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    if (mode < 4) fesetround(ROUNDINGS[mode]);
    if (mode == 4) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    if (mode == 5) feenableexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
    if (mode == 6) _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

static unsigned current_mode(void) {
#ifdef __x86_64__
    return _mm_getcsr() & 0xffc0;
#else
    return fegetround() | fegetexcept();
#endif
}

static void run(int mode, results *out) {
    static const bsnn_heston HESTON = {0.04, 1.5, 0.06, 0.5, -0.7};
    /* At four years this is past the network's box, so the Europeans take both methods. */
    static const bsnn_heston FAST = {0.04, 16, 0.06, 0.5, -0.7};
    static const bsnn_dividend DIVIDEND = {0.1, 1};
    static const uint32_t WANTED[] = {BSNN_OUTPUT_THETA, BSNN_OUTPUT_BY_CORRELATION};
    bsnn_option options[ROWS];
    bsnn_market markets[ROWS];
    for (int row = 0; row < ROWS; ++row) {
        options[row] = (bsnn_option){.type = BSNN_PUT, .exercise = row < 10 ? BSNN_EUROPEAN : BSNN_AMERICAN, .strike = 32 + 2 * (row % 5), .expiry = row < 5 ? 4 : 0.5};
        markets[row] = (bsnn_market){.spot = 36, .rate = 0.06, .vol = row < 11 ? 0 : 0.2, .heston = row < 10 ? &FAST : row < 11 ? &HESTON : NULL};
    }
    markets[12].dividends = &DIVIDEND, markets[12].dividend_count = 1;
    markets[13].spot = NAN, options[14].strike = 5e-324;
    bsnn_hedger hedgers[3] = {{.type = BSNN_CALL, .spot = 100, .strike = 100, .expiry = 0.25, .vol = 0.2, .cost = 0.001, .risk_aversion = 0.1, .rebalance = 0.004, .quantity = -1}};
    hedgers[1] = hedgers[2] = hedgers[0], hedgers[2].vol = NAN;
    bsnn_investor investors[3] = {{.utility = BSNN_UTILITY_LOG, .wealth = 100, .horizon = 1, .drift = 0.02, .vol = 0.2}};
    investors[1] = investors[2] = investors[0], investors[2].exponent = NAN;

    set_mode(mode);
    const unsigned before = current_mode();
    bsnn_engine *base, *engine;
    const char *certificate;
    strncpy(out->text, bsnn_status_text(BSNN_ERROR_INVALID_EXPIRY), sizeof out->text - 1);
    assert(bsnn_engine_new(&base) == BSNN_OK && bsnn_engine_with_model(base, "models/american.onnx", &engine) == BSNN_OK);
    assert(bsnn_model_certificate(engine, "american", &certificate) == BSNN_OK);
    strncpy(out->certificate, certificate, sizeof out->certificate - 1);
    bsnn_greeks(engine, &options[4], &markets[4], &out->alone);
    bsnn_greeks_batch(engine, ROWS, options, markets, out->quotes, out->statuses);
    bsnn_price_batch(engine, ROWS, options, markets, out->prices, NULL);
    bsnn_evaluate_batch(engine, ROWS, options, markets, WANTED, 2, out->values, NULL, NULL);
    bsnn_implied_vol_batch(engine, ROWS, options, markets, out->prices, out->vols, NULL);
    bsnn_heston_sensitivities_batch(engine, ROWS, options, markets, out->against, NULL);
    bsnn_exercise_boundary(engine, &options[11], &markets[11], &out->boundary);
    const bsnn_chain chain = {.count = 10, .options = options, .markets = markets, .quotes = out->prices, .quoted_as = BSNN_QUOTES_PRICES};
    assert(bsnn_calibrate(engine, &chain, &out->fit, NULL, NULL) == BSNN_OK);
    bsnn_hedge_batch(engine, 3, hedgers, out->bands, NULL);
    bsnn_allocate_batch(engine, 3, investors, out->allocations, NULL);
    assert(current_mode() == before);
    fesetenv(FE_DFL_ENV);
}

int main(void) {
    static results all[MODES];
    /* Each mode gets a process of its own, so that whatever the library makes once is made under it. */
    for (int mode = 0; mode < MODES; ++mode) {
        FILE *shared = tmpfile();
        int status;
        if (fork() == 0) {
            run(mode, &all[mode]);
            _exit(pwrite(fileno(shared), &all[mode], sizeof(results), 0) != sizeof(results));
        }
        assert(wait(&status) > 0 && status == 0 && fread(&all[mode], sizeof(results), 1, shared) == 1);
        assert(memcmp(&all[mode], &all[0], sizeof(results)) == 0);
    }
    assert(fabs(all[0].alone.price - 4.4833) < 1e-4 && all[0].fit.rms_vol_error < 1e-3);
    puts("every floating-point mode gives the same bits");
    return 0;
}
