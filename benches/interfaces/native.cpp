// Times one call through C and through the C++ wrapper for sweep.py, and prints nanoseconds a row for each.
// Usage: native CALL ROWS TABLE, where the table is doubles in the layout that sweep.py states.
// With no arguments it prints the nanoseconds that a process takes to make its first engine.
#include <algorithm>
#include <array>
#include <bsnn.hpp>
#include <cstdio>
#include <fstream>

#include "../stopwatch.hpp"

namespace {

using Row = std::array<double, 15>;
using Table = std::vector<Row>;

// A column cut into the vectors of one call each.
template <class Make>
auto calls(const Table& table, size_t size, Make make) {
  std::vector<std::vector<decltype(make(size_t{}))>> calls(table.size() / size);
  for (size_t i = 0; i < table.size(); ++i) calls[i / size].push_back(make(i));
  return calls;
}

const auto address = [](const auto& input) {
  if constexpr (std::is_class_v<std::decay_t<decltype(input)>>) return &input;
  else return input;
};

// Makes each of `count` calls of `size` rows.
template <class Call>
void report(size_t count, size_t size, Call call) {
  const double seconds = best_seconds([&] { for (size_t i = 0; i < count; ++i) call(i); });
  std::printf("%f ", 1e9 * seconds / (size * count));
}

// `one` and `many` are the C functions, and `method` the wrapper's overloads of both.
template <class Result, class One, class Many, class Method, class First, class... Rest>
void race(const bsnn::Engine& engine, One one, Many many, Method method, const First& first, const Rest&... rest) {
  const size_t count = first.size(), size = first[0].size();
  bsnn::Batch<Result> results{std::vector<Result>(size), std::vector<bsnn::Status>(size)};
  if (size == 1) {
    report(count, size, [&](size_t i) { one(engine.get(), address(first[i][0]), address(rest[i][0])..., results.values.data()); });
    report(count, size, [&](size_t i) { results.values[0] = method(first[i][0], rest[i][0]...); });
  } else {
    report(count, size, [&](size_t i) { many(engine.get(), size, first[i].data(), rest[i].data()..., results.values.data(), results.statuses.data()); });
    report(count, size, [&](size_t i) { results = method(first[i], rest[i]..., std::move(results)); });
  }
}

#define RACE(name, Result, ...) \
  if (call == #name) race<Result>(engine, bsnn_##name, bsnn_##name##_batch, [&](auto&&... inputs) { return engine.name(std::forward<decltype(inputs)>(inputs)...); }, __VA_ARGS__)

void race_chain(const bsnn::Engine& engine, const std::vector<std::vector<bsnn::Option>>& options, const bsnn::Market& market, const std::vector<std::vector<double>>& vols) {
  const std::vector<uint32_t> outputs{BSNN_OUTPUT_PRICE, BSNN_OUTPUT_DELTA, BSNN_OUTPUT_GAMMA};
  const size_t count = options.size(), size = options[0].size();
  bsnn::Evaluation found = engine.chain(options[0], market, vols[0], outputs);
  report(count, size, [&](size_t i) {
    bsnn_evaluate_chain(engine.get(), size, options[i].data(), &market, vols[i].data(), outputs.data(), outputs.size(), found.values.data(), found.methods.data(), found.statuses.data());
  });
  report(count, size, [&](size_t i) { found = engine.chain(options[i], market, vols[i], outputs, std::move(found)); });
}

void race_book(const bsnn::Engine& engine, const std::vector<std::vector<bsnn::Leg>>& books, const bsnn::Market& market) {
  bsnn::Trading trading;
  trading.cost = 0.001, trading.risk_aversion = 0.001, trading.rebalance = 0.004;
  bsnn::BookBand band;
  const size_t size = books[0].size();
  report(books.size(), size, [&](size_t i) { bsnn_hedge_book(engine.get(), size, books[i].data(), &market, &trading, &band); });
  report(books.size(), size, [&](size_t i) { band = engine.hedge_book(books[i], market, trading); });
}

void race_options(const bsnn::Engine& engine, const std::string& call, size_t size, const Table& table) {
  std::vector<bsnn::Heston> hestons;
  std::vector<std::array<bsnn::Dividend, 4>> dividends;
  for (const Row& r : table) {
    hestons.push_back({r[8], r[9], r[10], r[11], r[12]});
    dividends.push_back({{{0.2 * r[4], r[14]}, {0.4 * r[4], r[14]}, {0.6 * r[4], r[14]}, {0.8 * r[4], r[14]}}});
  }
  const auto options = calls(table, size, [&](size_t i) {
    const Row& r = table[i];
    return bsnn::Option(bsnn::Type(uint32_t(r[0])), bsnn::Exercise(uint32_t(r[1])), r[3], r[4]);
  });
  const auto markets = calls(table, size, [&](size_t i) {
    const Row& r = table[i];
    bsnn::Market market;
    market.spot = r[2], market.rate = r[5], market.dividend_yield = r[6], market.vol = r[7];
    market.heston = r[7] == 0 && call != "own_price" ? &hestons[i] : nullptr;
    market.dividends = dividends[i].data(), market.dividend_count = r[14] > 0 ? 4 : 0;
    return market;
  });
  RACE(price, double, options, markets);
  RACE(greeks, bsnn::Quote, options, markets);
  RACE(heston_sensitivities, bsnn::Heston, options, markets);
  RACE(implied_vol, double, options, markets, calls(table, size, [&](size_t i) { return table[i][13]; }));
  RACE(own_price, double, options, markets, calls(table, size, [&](size_t i) { return bsnn::Parameters("sabr", {&table[i][8], &table[i][12]}); }));
  if (call == "evaluate") race_chain(engine, options, markets[0][0], calls(table, size, [&](size_t i) { return table[i][7]; }));
  if (call == "hedge_book") race_book(engine, calls(table, size, [&](size_t i) { return bsnn::Leg(options[i / size][i % size], table[i][7], table[i][13]); }), markets[0][0]);
}

bsnn::Hedger hedger(const Row& r) {
  bsnn::Hedger hedger{bsnn::Type(uint32_t(r[0]))};
  hedger.spot = r[1], hedger.strike = r[2], hedger.expiry = r[3], hedger.vol = r[4], hedger.rate = r[5], hedger.cost = r[6];
  hedger.risk_aversion = r[7], hedger.rebalance = r[8], hedger.quantity = r[9], hedger.position = r[10];
  return hedger;
}

bsnn::Investor investor(const Row& r) {
  auto investor = bsnn::Investor::exponential(r[1]);
  investor.wealth = r[2], investor.horizon = r[3], investor.drift = r[4], investor.vol = r[5], investor.rate = r[6];
  return investor;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::printf("%f\n", 1e9 * seconds_of([] { bsnn::Engine(); }));
    return 0;
  }
  Table table;
  std::ifstream file(argv[3], std::ios::binary);
  for (Row row; file.read(reinterpret_cast<char*>(row.data()), sizeof row);) table.push_back(row);
  const bsnn::Engine engine = bsnn::Engine().with_model("models/sabr.onnx");
  const std::string call = argv[1];
  const size_t size = std::stoul(argv[2]);
  RACE(hedge, bsnn::Band, calls(table, size, [&](size_t i) { return hedger(table[i]); }));
  RACE(allocate, bsnn::Allocation, calls(table, size, [&](size_t i) { return investor(table[i]); }));
  if (call != "hedge" && call != "allocate") race_options(engine, call, size, table);
}
