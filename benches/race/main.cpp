// Races libbsnn, through its C ABI on one thread, against QuantLib on fresh random rows.
#include <cstring>
#include <utility>

#include "timing.hpp"

namespace {

using quantlib::Scheme;

Rows first(const Rows& rows, size_t count) { return Rows(rows.begin(), rows.begin() + std::min(count, rows.size())); }

void race_american(const bsnn_engine* engine, const Rows& rows) {
  const auto scheme = [](Scheme scheme) { return [scheme](const Row& row) { return quantlib::american(row, scheme); }; };
  Heat mixed("Americans, against QuantLib's high-precision scheme", engine, rows, prices_of(first(rows, 600), scheme(Scheme::high_precision)));
  mixed.peer("QdFpAmericanEngine, fast", scheme(Scheme::fast));
  mixed.peer("QdFpAmericanEngine, accurate", scheme(Scheme::accurate));
  mixed.single_calls();
  mixed.batch_calls();
  mixed.single_calls_with_solver();
  mixed.latency();

  Rows held;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(held), [&](const Row& row) {
    bsnn_quote quote;
    return bsnn_greeks(engine, &row.option, &row.market, &quote) == BSNN_OK && quote.method == BSNN_METHOD_NETWORK && quote.gamma > 0;
  });
  Heat hardest("Those that need both the boundary and the premium", engine, held, prices_of(first(held, 300), scheme(Scheme::high_precision)));
  hardest.peer("QdFpAmericanEngine, fast", scheme(Scheme::fast));
  hardest.single_calls();
  hardest.batch_calls();
  hardest.implied_vols();
}

void race_dividends(const bsnn_engine* engine, const Rows& rows) {
  const auto grid = [](int steps, int nodes) { return [=](const Row& row) { return quantlib::finite_differences(row, steps, nodes); }; };
  // QuantLib's error is of first order in the time step.
  Prices truth = prices_of(rows, grid(4000, 1600));
  const Prices coarse = prices_of(rows, grid(2000, 1600));
  for (size_t i = 0; i < truth.size(); ++i) truth[i] += truth[i] - coarse[i];
  Heat heat("Americans with four cash dividends, against QuantLib's finest grids extrapolated", engine, rows, truth);
  for (const auto& [steps, nodes] : {std::pair{400, 200}, {100, 100}, {200, 200}, {800, 400}}) {
    heat.peer("FdBlackScholesVanillaEngine, " + std::to_string(steps) + " x " + std::to_string(nodes), grid(steps, nodes));
  }
  heat.single_calls();
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags{{"--seed", std::to_string(std::random_device()())}, {"--only", ""}, {"--rows", ""}, {"--model", ""}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.count(argv[i])) throw std::runtime_error("usage: race [--only american|dividends] [--seed N] [--rows FILE] [--model FILE]");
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
  if (wanted("dividends")) race_dividends(engine, Draw::many(20, [&] { return draw.with_dividends(); }));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
