#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cuda/jit/code_writer.h"

namespace swage::cuda {

// The layer's coordinates for each of the elements that a thread handles at once.
using Lanes = std::vector<std::vector<Dim>>;

// The name of a value in each lane.
using Names = std::vector<std::string>;

// Splits `position` over `extents`, of which the first is outermost, into those of `at` that
// `loops` numbers.
void unflatten(Dim position, const Shape& extents, const Axes& loops, std::vector<Dim>& at);

// Writes a layer's expression as CUDA. Lanes at neighbouring addresses share one vector access.
class ExprEmitter {
 public:
  ExprEmitter(const Layer& layer, CodeWriter& out);

  // Gives the value of an anchor or a reduction. A single name serves all lanes.
  void define(int instruction, Names names) { defined_[instruction] = std::move(names); }

  Names value(int instruction, const Lanes& lanes);

  // Evaluates the whole body and stores it.
  void store(const Lanes& lanes);

  // The same, but as one vector at the pointer `to`.
  void store_at(std::string_view to, const Lanes& lanes);

  // May name the Statistics of a row; an empty answer reads them in place.
  std::function<std::string(const Instruction& statistic, const Dim& offset)> known_statistics;

  // May name a Pack that was fetched earlier; an empty answer loads it in place.
  std::function<std::string(int buffer, const Dim& offset, int count)> fetched;

 private:
  // The function that stores the body's value, and what it is given.
  std::pair<std::string_view, Names> stored_value(const Lanes& lanes);
  std::string statistic(const Instruction& instruction, const std::vector<Dim>& at);
  Names emit(int number, const std::vector<Names>& values, const Lanes& lanes);
  Names load(const Instruction& instruction, const Lanes& lanes, const Names& shifts);
  void write(std::string_view function, int buffer, const std::vector<Dim>& offsets,
             const Names& names);
  Names rescaled_levels(const Instruction& product, const std::vector<Names>& values);
  Names gelu_gates(const Instruction& sum, const std::vector<Names>& values);
  std::string scalar(int number, const Names& args, const std::vector<Dim>& at);
  std::string apply(int number, const Names& args);

  const Layer& layer_;
  CodeWriter& out_;
  std::map<int, Names> defined_;
  std::map<std::string, std::string> levels_;  // how to read a loaded i8 or u8 as a word
  std::vector<bool> reads_data_;
  bool may_approximate_;
};

// The call that reads the Statistics of a row at `offset`.
std::string read_statistics(const Instruction& statistic, const Dim& offset, CodeWriter& out);

std::string literal(const Instruction& constant);

// How many of `offsets`, from `first` on, one aligned access to elements of `dtype` covers.
int vector_width(const std::vector<Dim>& offsets, size_t first, DType dtype);

}  // namespace swage::cuda
