#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace plait::bench {

// Throws std::invalid_argument unless MPI can send that many bytes in one message.
std::uint64_t message_size(std::string_view text);

// Reads a list of sizes and ranges: "8M,64M", "1:256M" (doubling) or "1:256M:4" (times four). Throws
// std::invalid_argument.
std::vector<std::uint64_t> parse_sizes(std::string_view text);

double median(std::vector<double> samples);

// From the least sample to the greatest, as a fraction of the median.
double spread(const std::vector<double>& samples);

// A line of JSON, as plait-bench reads it.
void print_result(std::string_view name, std::uint64_t bytes, const std::vector<double>& seconds);

}  // namespace plait::bench
