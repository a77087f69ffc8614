#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace swage::cli {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

// "'a', 'b'", or "nothing".
std::string quote_all(const std::vector<std::string>& names);

// "file 'inputs.npz'", for Problem::where.
std::string name_file(const std::filesystem::path& path);

// "51.2 MB"
std::string format_bytes(int64_t bytes);

// Prints indented rows with aligned columns to standard output.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace swage::cli
