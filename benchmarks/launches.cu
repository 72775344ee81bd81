// A workload for overhead.py: for each line of input, prints the seconds that an empty launch takes.
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>

__global__ void empty(int* /*unused*/, int /*unused*/) {}

int main() {
  constexpr int kLaunches = 3000;
  empty<<<1, 1>>>(nullptr, 0);
  for (std::string line; cudaDeviceSynchronize() == cudaSuccess && std::getline(std::cin, line);) {
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) empty<<<1, 1>>>(nullptr, i);
    cudaDeviceSynchronize();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::cout << "took " << took.count() / kLaunches << " in " << getpid() << std::endl;
  }
}
