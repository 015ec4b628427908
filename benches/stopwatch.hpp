// Wall-clock timing for the C++ benchmarks.
#pragma once

#include <algorithm>
#include <chrono>

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The best of as many runs as fit in a third of a second.
template <class Work>
double best_seconds(Work work) {
  double best = seconds_of(work);
  for (double spent = best; spent < 0.33;) {
    const double took = seconds_of(work);
    best = std::min(best, took);
    spent += took;
  }
  return best;
}
