/* Loads a model of your own, and prices a put under it. */
#include <bsnn.h>
#include <stdio.h>

int main(int count, char **words) {
    bsnn_engine *shipped, *engine;
    if (count != 2 || bsnn_engine_new(&shipped) != BSNN_OK) return 1;
    bsnn_status status = bsnn_engine_with_model(shipped, words[1], &engine);
    bsnn_engine_free(shipped);
    if (status != BSNN_OK) return fprintf(stderr, "%s\n", bsnn_load_error()), 1;

    bsnn_option put = {.type = BSNN_PUT, .exercise = BSNN_EUROPEAN, .strike = 0.8, .expiry = 2};
    bsnn_market market = {.spot = 1.05, .rate = 0.03};
    bsnn_parameters sabr = {"sabr", {0.25, 0.5, 0.6, -0.4}};
    const char *name;
    for (size_t k = 0; bsnn_parameter_name(engine, "sabr", k, &name) == BSNN_OK && name; ++k) printf("%s %g, ", name, sabr.values[k]);

    double price;
    status = bsnn_own_price(engine, &put, &market, &sabr, &price);
    printf("price %.4f, %s\n", price, bsnn_status_text(status));
    bsnn_engine_free(engine);
    return status != BSNN_OK;
}
