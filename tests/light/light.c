/* A libbsnn without tract serves its own models and refuses a file. Run from the repository's root. */
#undef NDEBUG
#include <assert.h>
#include <bsnn.h>
#include <string.h>

int main(void) {
    const bsnn_option put = {.type = BSNN_PUT, .exercise = BSNN_AMERICAN, .strike = 40, .expiry = 1};
    const bsnn_market market = {.spot = 36, .rate = 0.06, .vol = 0.2};
    bsnn_engine *engine, *other;
    bsnn_quote quote;
    assert(bsnn_engine_new(&engine) == BSNN_OK && bsnn_greeks(engine, &put, &market, &quote) == BSNN_OK);
    assert(quote.method == BSNN_METHOD_NETWORK && quote.price > 4.486 && quote.price < 4.488);
    assert(bsnn_engine_with_model(engine, "models/american.onnx", &other) == BSNN_ERROR_NO_MODEL_FILES);
    assert(other == NULL && strstr(bsnn_load_error(), "model-files"));
    assert(bsnn_engine_with_shipped_model(engine, "european", &other) == BSNN_OK);
    bsnn_engine_free(other);
    bsnn_engine_free(engine);
    return 0;
}
