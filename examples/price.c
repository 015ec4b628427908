/* Prices one option, and then a small batch with a bad row in it. */
#include <bsnn.h>
#include <stdio.h>

int main(void) {
    bsnn_engine *engine;
    if (bsnn_engine_new(&engine) != BSNN_OK) return 1;

    bsnn_option put = {.type = BSNN_PUT, .exercise = BSNN_AMERICAN, .strike = 40, .expiry = 1};
    bsnn_market market = {.spot = 36, .rate = 0.06, .vol = 0.2};
    bsnn_quote quote;
    bsnn_status status = bsnn_greeks(engine, &put, &market, &quote);
    if (status != BSNN_OK) {
        fprintf(stderr, "%s\n", bsnn_status_text(status));
        return 1;
    }
    printf("price %.3f, delta %.3f, gamma %.3f\n", quote.price, quote.delta, quote.gamma);

    bsnn_dividend dividend = {.time = 0.5, .amount = 1};
    bsnn_option options[3] = {put, put, put};
    bsnn_market markets[3] = {market, market, market};
    markets[1].dividends = &dividend;
    markets[1].dividend_count = 1;
    markets[2].vol = -0.2;
    double prices[3];
    bsnn_status statuses[3];
    bsnn_price_batch(engine, 3, options, markets, prices, statuses);
    for (int row = 0; row < 3; ++row) printf("%.3f  %s\n", prices[row], bsnn_status_text(statuses[row]));

    bsnn_engine_free(engine);
    return 0;
}
