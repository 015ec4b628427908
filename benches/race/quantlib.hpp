// QuantLib's engines, behind an interface that keeps its slow headers in one file.
#pragma once

#include <functional>

#include "rows.hpp"

// Prices one row afresh. Every object is built beforehand, so calling it times the engine alone.
using Pricer = std::function<double()>;

namespace quantlib {

enum class Scheme { fast, accurate, high_precision };

const char* version();
// QdFpAmericanEngine.
Pricer american(const Row& row, Scheme scheme);
// FdBlackScholesVanillaEngine, with cash dividends.
Pricer finite_differences(const Row& row, int steps, int nodes);
// AnalyticHestonEngine with its best control variate and this many Gauss-Laguerre nodes; adaptive if zero.
Pricer heston(const Row& row, int nodes);
// ExponentialFittingHestonEngine.
Pricer heston_exponential_fitting(const Row& row);
// FdHestonVanillaEngine.
Pricer heston_finite_differences(const Row& row, int steps, int spots, int variances);
// FdSabrVanillaEngine with this many steps, forwards and vols, for a row at no rate.
Pricer sabr(const Row& row, const bsnn_parameters& parameters, int steps, int forwards, int vols);
// Hagan's implied vol in Black's formula, likewise.
Pricer hagan(const Row& row, const bsnn_parameters& parameters);
// Levenberg-Marquardt, with the engine on 32 nodes, from `start` on European quotes with whole days to expiry and one spot.
std::function<bsnn_heston()> calibration(const Rows& chain, const std::vector<double>& vols, bsnn_heston start, bool in_vols);

}  // namespace quantlib
