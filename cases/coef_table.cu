// A combustion code finds each cell's temperature from its enthalpy by Newton's method. The polynomial
// coefficients come in two ranges, below and above 1000 K, and the device table holds only the first.
//
// Every cell starts at 300 K, so the first iteration is in bounds. That is what misleads: cut the loop to
// one iteration and the failure goes away, as if the loop were at fault.
#include "guarded.cuh"

constexpr int kCells = 100;
constexpr int kSpecies = 53;
constexpr int kCoefficients = 6;
constexpr int kRangeSize = kSpecies * kCoefficients;
constexpr int kThreads = 128;
constexpr double kRangeBoundary = 1000;
constexpr double kTolerance = 1e-3;

struct Mixture {
  double enthalpy;
  double heat_capacity;
};

// An even mixture of all species, in units of the gas constant.
__host__ __device__ Mixture mixture_at(double t, const double* table) {
  const int range = t < kRangeBoundary ? 0 : 1;
  double a[kCoefficients] = {};
  for (int k = 0; k < kCoefficients; ++k) {
    for (int j = 0; j < kSpecies; ++j) {
      a[k] += table[(range * kCoefficients + k) * kSpecies + j] / kSpecies;
    }
  }
  return {a[5] + t * (a[0] + t * (a[1] / 2 + t * (a[2] / 3 + t * (a[3] / 4 + t * a[4] / 5)))),
          a[0] + t * (a[1] + t * (a[2] + t * (a[3] + t * a[4])))};
}

__host__ __device__ double solve(double t, double enthalpy, const double* table, int max_iterations) {
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    const Mixture mixture = mixture_at(t, table);
    const double step = (enthalpy - mixture.enthalpy) / mixture.heat_capacity;
    t += step;
    if (fabs(step) < kTolerance) break;
  }
  return t;
}

__global__ void newton_temperature(const double* table, const double* enthalpy, double* temperature,
                                   int max_iterations) {
  const int cell = threadIdx.x;
  if (cell < kCells) temperature[cell] = solve(temperature[cell], enthalpy[cell], table, max_iterations);
}

__global__ void fill(double* values, double value) {
  if (threadIdx.x < kCells) values[threadIdx.x] = value;
}

// Made-up species. Above the boundary the heat capacity stays level and the enthalpy is continuous.
std::vector<double> make_table() {
  std::vector<double> table(2 * kRangeSize);
  for (int j = 0; j < kSpecies; ++j) {
    const double low[kCoefficients] = {3 + 0.02 * j, 1e-3, 2e-7, -1e-10, 1e-14, -900.0 - j};
    double high[kCoefficients] = {0, 0, 0, 0, 0, low[5]};
    for (int k = 0; k < 5; ++k) {
      const double term = low[k] * std::pow(kRangeBoundary, k);
      high[0] += term;
      high[5] += kRangeBoundary * (term / (k + 1) - term);
    }
    for (int k = 0; k < kCoefficients; ++k) {
      table[k * kSpecies + j] = low[k];
      table[kRangeSize + k * kSpecies + j] = high[k];
    }
  }
  return table;
}

int main(int argc, char** argv) {
  const std::string_view variant = choose_variant(argc, argv, {"faulty", "one-iteration", "fixed"});
  const int max_iterations = variant == "one-iteration" ? 1 : 500;

  const std::vector<double> host_table = make_table();
  std::vector<double> host_enthalpy(kCells), expected(kCells), result(kCells);
  for (int cell = 0; cell < kCells; ++cell) {
    host_enthalpy[cell] = mixture_at(610 + 20 * cell, host_table.data()).enthalpy;
    expected[cell] = solve(300, host_enthalpy[cell], host_table.data(), max_iterations);
  }

  // THE BUG: the device's table is sized for one range.
  const int ranges = variant == "fixed" ? 2 : 1;
  const std::vector<double> uploaded(host_table.begin(), host_table.begin() + ranges * kRangeSize);
  const double* table = to_device_before_unmapped_page(uploaded);
  double* enthalpy = to_device(host_enthalpy);
  double* temperature = to_device(result);
  int* steps = to_device<int>({0});

  fill<<<1, kThreads>>>(temperature, 300);
  count_step<<<1, 1>>>(steps);
  newton_temperature<<<1, kThreads>>>(table, enthalpy, temperature, max_iterations);
  count_step<<<1, 1>>>(steps);
  fill<<<1, kThreads>>>(enthalpy, 0);
  CHECK(cudaMemcpy(result.data(), temperature, kCells * sizeof(double), cudaMemcpyDeviceToHost));

  return compare("temperature", temperature, expected, result, {kCells}, 1e-6);
}
