// Races libbsnn, through its C ABI on one thread, against QuantLib on fresh random rows.
#include <cstring>
#include <utility>

#include "books.hpp"
#include "calibration.hpp"
#include "sabr.hpp"

namespace {

using quantlib::Scheme;

Rows first(const Rows& rows, size_t count) { return Rows(rows.begin(), rows.begin() + std::min(count, rows.size())); }

// The rows whose quotes pass a test.
template <class Test>
Rows where(const bsnn_engine* engine, const Rows& rows, Test test) {
  const Book book(rows);
  Rows kept;
  for (size_t i = 0; i < rows.size(); ++i) {
    bsnn_quote quote;
    if (bsnn_greeks(engine, &book.options[i], &book.markets[i], &quote) == BSNN_OK && test(quote)) kept.push_back(rows[i]);
  }
  return kept;
}

bool by_network(const bsnn_quote& quote) { return quote.method == BSNN_METHOD_NETWORK; }

void race_american(const bsnn_engine* engine, const Rows& rows) {
  const auto scheme = [](Scheme scheme) { return [scheme](const Row& row) { return quantlib::american(row, scheme); }; };
  Heat mixed("Americans, against QuantLib's high-precision scheme", engine, rows, prices_of(first(rows, 1000), scheme(Scheme::high_precision)));
  mixed.peer("QdFpAmericanEngine, fast", scheme(Scheme::fast));
  mixed.peer("QdFpAmericanEngine, accurate", scheme(Scheme::accurate));
  mixed.single_calls();
  mixed.batch_calls();
  mixed.single_calls_with_solver();
  mixed.latency();

  const Rows held = where(engine, rows, [](const bsnn_quote& quote) { return by_network(quote) && quote.gamma > 0; });
  Heat hardest("Those that need both the boundary and the premium", engine, held, prices_of(first(held, 1000), scheme(Scheme::high_precision)));
  hardest.peer("QdFpAmericanEngine, fast", scheme(Scheme::fast));
  hardest.single_calls();
  hardest.batch_calls();
  hardest.implied_vols();
}

void race_dividends(const bsnn_engine* engine, const Rows& rows) {
  const auto grid = [](int steps, int nodes) { return [=](const Row& row) { return quantlib::finite_differences(row, steps, nodes); }; };
  // QuantLib's error is of first order in the time step.
  Prices truth = prices_of(rows, grid(2000, 1600));
  const Prices coarse = prices_of(rows, grid(1000, 1600));
  for (size_t i = 0; i < truth.size(); ++i) truth[i] += truth[i] - coarse[i];
  Heat heat("Americans with four cash dividends, against QuantLib's finest grids extrapolated", engine, rows, truth);
  for (const auto& [steps, nodes] : {std::pair{200, 200}, {100, 100}, {800, 400}}) {
    heat.peer("FdBlackScholesVanillaEngine, " + std::to_string(steps) + " x " + std::to_string(nodes), grid(steps, nodes));
  }
  heat.single_calls();
  heat.batch_calls();
  heat.implied_vols();
}

void race_heston(const bsnn_engine* engine, const Rows& rows) {
  const auto nodes = [](int count) { return [count](const Row& row) { return quantlib::heston(row, count); }; };
  Heat heat("Europeans under Heston, against QuantLib's adaptive integral", engine, rows, prices_of(first(rows, 3000), nodes(0)));
  heat.peer("AnalyticHestonEngine, OptimalCV 32 nodes", nodes(32));
  heat.peer("ExponentialFittingHestonEngine, fitted", quantlib::heston_exponential_fitting);
  heat.single_calls();
  heat.batch_calls();
  heat.single_calls_with_solver();

  const Rows inside = where(engine, rows, by_network);
  Heat tame("The " + std::to_string(inside.size()) + " of those " + std::to_string(rows.size()) + " that the network prices", engine, inside, prices_of(first(inside, 3000), nodes(0)));
  tame.peer("AnalyticHestonEngine, OptimalCV 32 nodes", nodes(32));
  tame.single_calls();
  tame.batch_calls();
}

void race_heston_american(const bsnn_engine* engine, const Rows& drawn) {
  // One row on the grid takes as long as ten thousand on the network, so the two are timed apart.
  Rows rows = where(engine, drawn, by_network);
  // QuantLib's variance grid may not reach a variance far above its long-run level, so such rows go last.
  std::stable_partition(rows.begin(), rows.end(), [](const Row& row) { return row.heston->variance < 1.5 * row.heston->long_variance; });
  // QuantLib's finest grids take minutes and still misprice some rows, so bsnn's solver is the judge.
  bsnn_engine* solver = nullptr;
  bsnn_engine_with_solver(engine, BSNN_SOLVER_ALWAYS, &solver);
  const Rows judged = first(rows, 200);
  const Book book(judged);
  Prices truth(judged.size());
  bsnn_price_batch(solver, truth.size(), book.options.data(), book.markets.data(), truth.data(), nullptr);
  bsnn_engine_free(solver);

  Heat heat("Americans under Heston, against bsnn's solver: the " + std::to_string(rows.size()) + " of " + std::to_string(drawn.size()) + " that the network prices", engine, rows, truth);
  for (const int size : {50, 25, 100}) {
    const std::string grid = std::to_string(size) + " x " + std::to_string(size) + " x " + std::to_string(size / 2);
    heat.peer("FdHestonVanillaEngine, " + grid, [size](const Row& row) { return quantlib::heston_finite_differences(row, size, size, size / 2); });
  }
  heat.single_calls();
  heat.batch_calls();
  Heat("Its first rows on bsnn's grid", engine, judged, truth).single_calls_with_solver();
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags{{"--seed", std::to_string(std::random_device()())}, {"--only", ""}, {"--rows", ""}, {"--model", ""}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.count(argv[i])) throw std::runtime_error("usage: race [--only american|dividends|heston|heston-american|calibration|books|sabr] [--seed N] [--rows FILE] [--model FILE]");
    flags[argv[i]] = argv[i + 1];
  }
  bsnn_engine* engine = nullptr;
  bsnn_engine_new(&engine);
  if (!flags["--model"].empty() && bsnn_engine_with_model(engine, flags["--model"].c_str(), &engine) != BSNN_OK) throw std::runtime_error(bsnn_load_error());
  std::printf("bsnn %s, QuantLib %s, seed %s\n", bsnn_version(), quantlib::version(), flags["--seed"].c_str());

  Draw draw(std::stoul(flags["--seed"]));
  const auto wanted = [&](const char* race) { return flags["--only"].empty() || flags["--only"] == race; };
  const auto rows = [&](size_t count, auto one) { return flags["--rows"].empty() ? Draw::many(count, one) : read_rows(flags["--rows"]); };
  if (wanted("american")) race_american(engine, rows(5000, [&] { return draw.american(); }));
  if (wanted("dividends")) race_dividends(engine, Draw::many(100, [&] { return draw.with_dividends(); }));
  if (wanted("heston")) race_heston(engine, rows(5000, [&] { return draw.heston(BSNN_EUROPEAN); }));
  if (wanted("heston-american")) race_heston_american(engine, rows(2000, [&] { return draw.heston(BSNN_AMERICAN); }));
  if (wanted("calibration")) race_calibration(engine, flags["--rows"].empty() ? made_chain(engine, *draw.heston(BSNN_EUROPEAN).heston) : read_rows(flags["--rows"]));
  if (wanted("books")) time_books(engine, Draw::many(5000, [&] { return draw.american(); }));
  if (wanted("sabr")) {
    if (flags["--model"].empty() && bsnn_engine_with_model(engine, "models/sabr.onnx", &engine) != BSNN_OK) throw std::runtime_error(bsnn_load_error());
    race_sabr(engine, std::stoul(flags["--seed"]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
