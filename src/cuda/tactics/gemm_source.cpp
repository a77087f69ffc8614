#include "cuda/tactics/gemm_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fields.h"
#include "cuda/jit/expr_emitter.h"

namespace swage::cuda {
namespace {

// The loads of an epilogue that are made ahead of time, into a struct.
class Prefetch {
 public:
  Prefetch(const Parameters& parameters, int most_bytes)
      : code(parameters), most_bytes_(most_bytes) {}

  // The field that holds the pack, or "" if it would take too many registers.
  std::string field(int buffer, DType dtype, const Dim& offset, int count) {
    const std::string key = fmt::format("{} {} {}", buffer, count, offset.str());
    if (const auto found = fields_.find(key); found != fields_.end()) return found->second;
    const int bytes = std::max(4, count * static_cast<int>(size_of(dtype)));
    if (fetched_bytes + bytes > most_bytes_) return "";
    fetched_bytes += bytes;
    const std::string name = fmt::format("p{}", fields_.size());
    declarations += fmt::format(" Pack<{}, {}> {};", type_name(dtype), count, name);
    code.line(
        fmt::format("out.{} = load_pack<{}>(b{} + {});", name, count, buffer, code.index(offset)));
    return fields_[key] = name;
  }

  CodeWriter code;
  std::string declarations;
  int fetched_bytes = 0;

 private:
  std::map<std::string, std::string> fields_;
  int most_bytes_;
};

bool depends_on(const Dim& index, const Dim& variable) {
  bool found = false;
  variable.for_each_leaf([&](const Atom& wanted) {
    index.for_each_leaf([&](const Atom& atom) { found |= atom.text == wanted.text; });
  });
  return found;
}

}  // namespace

GemmSource::GemmSource(const GemmProblem& problem, int lanes, const Joining& joining)
    : problem_(problem),
      joining_(joining),
      parameters_(joining.whole ? *joining.whole : problem.layer()) {
  add_constant("kLanes", lanes);
  add_constant("kHandsOn", joining.hands_on);
  add_constant("kBatched", problem.batches != 1);
  add_constant("kConstantB", problem.has_constant_weights());
  add_text(fmt::format("using Element = {};\nusing Weight = {};\n",
                       type_name(problem.element_type()), type_name(problem.weight_type())));
  add_size("batches", problem.batches);
  add_size("rows", problem.rows);
  add_size("columns", problem.columns);
  add_size("depth", problem.depth);
  add_size("lines", problem.lines());
  add_row_of_line();
  add_weight_prefetch();
  add_vector_epilogue(lanes);
  add_edge_epilogue();
  if (joining.hands_on) add_result_store(lanes);
  add_moment_store(lanes);
}

void GemmSource::add_constant(std::string_view name, int value) {
  members_ += fmt::format("static constexpr int {} = {};\n", name, value);
}

void GemmSource::add_size(std::string_view name, const Dim& size) {
  CodeWriter out(parameters_);
  out.line(fmt::format("return {};", out.index(size)));
  add_function(fmt::format("int {}()", name), out);
}

void GemmSource::add_function(std::string_view signature, const CodeWriter& body) {
  members_ += fmt::format("INLINE {} const {{\n{}}}\n", signature, body.text());
}

void GemmSource::add_row_of_line() {
  CodeWriter out(parameters_);
  if (problem_.slack == 0) {
    out.line("return line < rows() ? line : -1;");
  } else {
    out.line(fmt::format("const u32 width = {}, pitch = width + {};", out.index(problem_.width()),
                         problem_.slack));
    out.line(fmt::format(
        "return line < lines() && line % pitch < width ? line - line / pitch * {} : -1;",
        problem_.slack));
  }
  add_function("int row_of(int line)", out);
}

// 0 unless they are worth fetching ahead, and leave room in L2.
int GemmSource::weight_bytes() const {
  constexpr int64_t kMostBytes = 16 << 20;
  const BufferUse& use = problem_.layer().buffers[problem_.layer().operands.back().buffer];
  const int64_t bytes = use.size.min() * static_cast<int64_t>(size_of(use.dtype));
  return use.constant && bytes <= kMostBytes ? static_cast<int>(bytes) : 0;
}

void GemmSource::add_weight_prefetch() {
  constexpr int kLeastBytes = 64 << 10;
  CodeWriter out(parameters_);
  if (weight_bytes() >= kLeastBytes)
    out.line(fmt::format("prefetch_share(b{}, {});", problem_.layer().operands.back().buffer,
                         weight_bytes()));
  add_function("void prefetch_weights()", out);
}

void GemmSource::add_vector_epilogue(int lanes) {
  const Layer& layer = problem_.layer();
  Prefetch columns(parameters_, std::max(96, 8 * lanes));
  Prefetch elements(parameters_, lanes > 1 ? 32 : 0);
  CodeWriter out(parameters_);
  CodeWriter moments(parameters_);
  Dim batch;
  Dim row;
  Dim vector;
  for (CodeWriter* writer : {&columns.code, &elements.code, &out, &moments}) {
    batch = writer->variable("batch", problem_.batches);
    row = writer->variable("row", problem_.rows);
    vector = writer->variable("vector", floor_div(problem_.columns, lanes));
  }
  columns.code.line("ColumnOperands out;");
  elements.code.line("Operands out;");

  ExprEmitter emitter(layer, out);
  emitter.fetched = [&](int buffer, const Dim& offset, int count) -> std::string {
    if (buffer == joining_.given_buffer) return "own.given";
    const BufferUse& use = layer.buffers[buffer];
    const bool shared = use.constant && !depends_on(offset, row);
    const std::string field = (shared ? columns : elements).field(buffer, use.dtype, offset, count);
    return field.empty() ? "" : (shared ? "shared." : "own.") + field;
  };
  if (joining_.given_buffer >= 0)
    elements.declarations += fmt::format(" Pack<{}, kLanes> given;",
                                         type_name(layer.buffers[joining_.given_buffer].dtype));
  std::optional<Instruction> hoisted;
  emitter.known_statistics = [&](const Instruction& statistic, const Dim& offset) -> std::string {
    if (depends_on(offset, vector)) return "";
    if (!hoisted) {
      hoisted = statistic;
      elements.declarations += " Statistics statistics;";
      elements.code.line(
          fmt::format("out.statistics = {};", read_statistics(statistic, offset, elements.code)));
      moments.line(fmt::format("return b{} + {};", statistic.buffer, moments.index(offset)));
    }
    return hoisted->buffer == statistic.buffer && hoisted->index == statistic.index
               ? "own.statistics"
               : "";
  };
  Lanes at;
  Names sums;
  for (int lane = 0; lane < lanes; ++lane) {
    at.push_back(problem_.coordinates(batch, row, vector * lanes + lane));
    sums.push_back(fmt::format("sums[{}]", lane));
  }
  emitter.define(anchor_of(layer.body), sums);
  std::string_view signature = "void finish";
  if (joining_.hands_on) {
    signature = "Result result";
    const std::string type = type_name(problem_.result_type());
    add_text(fmt::format("using Result = Pack<{}, kLanes>;\n", type));
    out.line("Result out;");
    emitter.store_at(fmt::format("reinterpret_cast<{}*>(&out.bits)", type), at);
    out.line("return out;");
  } else if (problem_.columns.max() >= lanes) {
    emitter.store(at);
  }
  if (joining_.moments) {
    signature = "Moments finish";
    out.line(
        fmt::format("return moments_of({{{}}});",
                    fmt::join(emitter.value(static_cast<int>(layer.body.size()) - 1, at), ", ")));
  }
  add_constant("kFetchedBytes", elements.fetched_bytes);
  add_constant("kMomentParts", hoisted ? static_cast<int>(hoisted->integer) : 0);
  if (hoisted) {
    add_function("const f32* row_moments(int batch, int row)", moments);
    add_text(fmt::format("static INLINE f32 epsilon() {{ return {}; }}\n",
                         literal({.real = hoisted->real})));
  }

  columns.code.line("return out;");
  elements.code.line("return out;");
  members_ += fmt::format("struct ColumnOperands {{{} }};\nstruct Operands {{{} }};\n",
                          columns.declarations, elements.declarations);
  add_function("ColumnOperands fetch_columns(int batch, int vector)", columns.code);
  add_function("Operands fetch(int batch, int row, int vector)", elements.code);
  add_function(fmt::format("{}(int batch, int row, int vector, const ColumnOperands& shared, "
                           "const Operands& own, const Sum (&sums)[kLanes])",
                           signature),
               out);
}

void GemmSource::add_edge_epilogue() {
  CodeWriter out(parameters_);
  const Dim batch = out.variable("batch", problem_.batches);
  const Dim row = out.variable("row", problem_.rows);
  const Dim column = out.variable("column", problem_.columns);
  out.line("if (columns() % kLanes == 0) return;");
  out.line("#pragma unroll");
  out.open("for (int lane = 0; lane < kLanes - 1; ++lane)");
  out.line("const int column = first + lane;");
  out.line("if (column >= columns()) break;");
  ExprEmitter emitter(problem_.layer(), out);
  emitter.define(anchor_of(problem_.layer().body), {"sums[lane]"});
  emitter.store({problem_.coordinates(batch, row, column)});
  out.close();
  add_function("void finish_edge(int batch, int row, int first, const Sum (&sums)[kLanes])", out);
}

void GemmSource::add_result_store(int lanes) {
  CodeWriter out(parameters_);
  const Dim row = out.variable("row", problem_.rows);
  const Dim column = out.variable("vector", floor_div(problem_.columns, lanes)) * lanes;
  out.line(fmt::format("*reinterpret_cast<Result::Bits*>(b{} + {}) = result.bits;",
                       problem_.layer().store_buffer,
                       out.index(problem_.store_address(row, column))));
  add_function("void store(int batch, int row, int vector, const Result& result)", out);
}

void GemmSource::add_moment_store(int lanes) {
  const MomentsOfBuffer* moments = joining_.moments;
  add_constant("kChunkVectors", moments ? moments->chunk / lanes : 0);
  if (!moments) return;
  CodeWriter out(parameters_);
  const Dim row = out.variable("row", problem_.rows);
  const Dim column =
      out.variable("chunk", floor_div(problem_.columns, moments->chunk)) * moments->chunk;
  const std::string share = literal({.real = 1.0 / static_cast<double>(moments->row_length)});
  out.line(
      fmt::format("store_pack(b{} + {}, {{{}, sums.second * {}}});", joining_.moments_buffer,
                  out.index(floor_div(problem_.store_address(row, column), moments->chunk) * 2),
                  moments->center ? "sums.first * " + share : "0.0F", share));
  add_function("void store_moments(int batch, int row, int chunk, const Moments& sums)", out);
}

Realization GemmSource::realize(const std::vector<const GemmSource*>& parts,
                                std::string_view header, std::string_view entry,
                                LaunchRecord launch, int least_blocks) {
  const Parameters& parameters = parts.front()->parameters_;
  launch.sizes = parameters.sizes();
  std::string structs;
  std::string map_parameters;
  std::vector<std::string> arguments;
  for (const GemmSource* part : parts) {
    const Layer& layer = part->problem_.layer();
    structs += fmt::format("struct Layer{} {{\n{};\nusing Sum = {};\n{}}};\n\n", arguments.size(),
                           parameters.declarations("; "),
                           type_name(layer.body[anchor_of(layer.body)].type), part->members_);
    arguments.push_back(fmt::format("Layer{}{{{}}}", arguments.size(), parameters.names()));
    if (part->weight_bytes() <= launch.weight_bytes) continue;
    launch.weights = layer.operands.back().buffer;
    launch.weight_bytes = part->weight_bytes();
  }
  for (size_t i = 0; i < launch.maps.size(); ++i) {
    map_parameters += fmt::format("const __grid_constant__ TensorMap map{}, ", i);
    arguments.push_back(fmt::format("map{}", i));
  }
  return {fmt::format(
              "#include \"functions.cuh\"\n#include \"{}\"\n\n{}"
              "extern \"C\" __global__ __launch_bounds__({}{}) void {}({}{}) {{\n  {}({});\n}}\n",
              header, structs, launch.threads,
              least_blocks > 0 ? fmt::format(", {}", least_blocks) : "", launch.function,
              map_parameters, parameters.declarations(", "), entry, fmt::join(arguments, ", ")),
          to_text(launch)};
}

}  // namespace swage::cuda
