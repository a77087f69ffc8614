#include "kernels/kernel_case.h"

namespace swage::testing {
namespace {

const Dim kBatch = Dim::symbol("batch", {1, 2, 5});
const Dim kHeight = Dim::symbol("height", {5, 9, 14});
const Dim kWidth = Dim::symbol("width", {4, 11, 13});
const Dim kDepth = Dim::symbol("depth", {1, 99, 150});

struct ConvShape {
  const char* name;
  Shape input;
  Ints filter;
  op::Window window;
  int64_t groups = 1;
  const char* tactic = "wgmma";
};

std::vector<ConvShape> convolutions() {
  return {
      {"square", {2, 64, 9, 9}, {64, 64, 3, 3}, square_window(2, 1, 1)},
      {"channels_100", {3, 100, 7, 11}, {100, 100, 3, 3}, square_window(2, 1, 1)},
      {"channels_7", {2, 7, 13, 6}, {7, 7, 3, 3}, square_window(2, 1, 1)},
      {"channels_3_pointwise", {2, 3, 5, 7}, {3, 3, 1, 1}, square_window(2, 1, 0)},
      {"channels_24", {1, 24, 10, 17}, {40, 24, 3, 3}, square_window(2, 2, 1)},
      {"channels_48", {1, 48, 10, 7}, {300, 48, 1, 1}, square_window(2, 1, 0)},
      {"stem", {2, 3, 30, 37}, {20, 3, 7, 7}, square_window(2, 2, 3)},
      {"patches", {2, 3, 33, 48}, {50, 3, 16, 16}, square_window(2, 16, 0)},
      {"lopsided", {2, 32, 12, 17}, {24, 32, 2, 5}, {{1, 3}, {3, 1}, {0, 4}, {2, 1}}},
      {"unpadded_rows", {2, 16, 9, 15}, {24, 16, 3, 3}, {{1, 2}, {1, 1}, {1, 0}, {1, 0}}},
      {"strided_pointwise", {2, 128, 9, 14}, {72, 128, 1, 1}, square_window(2, 2, 0)},
      {"padded_pointwise", {1, 64, 4, 5}, {16, 64, 1, 1}, square_window(2, 1, 2)},
      {"deep", {1, 512, 3, 4}, {40, 512, 3, 3}, square_window(2, 1, 1)},
      {"one_pixel", {1, 64, 1, 1}, {10, 64, 3, 3}, square_window(2, 1, 1)},
      {"line", {3, 40, 77}, {33, 40, 5}, {{2}, {3}, {4}, {1}}},
      {"volume", {2, 16, 5, 6, 7}, {9, 16, 3, 2, 3}, {{1, 2, 1}, {1, 1, 2}, {1, 0, 2}, {0, 1, 2}}},
      {"grouped", {2, 96, 6, 7}, {30, 32, 3, 3}, square_window(2, 1, 1), 3},
      {"narrow_groups", {2, 12, 6, 7}, {8, 3, 3, 3}, square_window(2, 1, 1), 4},
      {"groups_of_4", {2, 64, 6, 7}, {128, 4, 3, 3}, square_window(2, 2, 1), 16},
      {"groups_of_24", {1, 72, 6, 7}, {72, 24, 3, 3}, square_window(2, 1, 1), 3},
      {"groups_of_72", {1, 144, 6, 7}, {32, 72, 3, 3}, square_window(2, 1, 1), 2, "mma"},
      {"halo", {2, 64, 19, 23}, {72, 64, 5, 5}, square_window(2, 1, 2), 1, "wgmma-persistent-halo"},
      {"halo_dilated",
       {kBatch, 32, 9, 29},
       {24, 32, 2, 3},
       {{2, 1}, {1, 3}, {0, 1}, {1, 4}},
       1,
       "wgmma-halo"},
      {"many_tiles",
       {3, 64, 83, 79},
       {264, 64, 1, 1},
       square_window(2, 1, 0),
       1,
       "wgmma-persistent"},
      {"depthwise_5x5",
       {kBatch, 40, kHeight, kWidth},
       {40, 1, 5, 5},
       square_window(2, 1, 2),
       40,
       "depthwise"},
      {"depthwise_lopsided",
       {1, 6, 11, 19},
       {6, 1, 2, 4},
       {{1, 3}, {2, 1}, {0, 3}, {2, 1}},
       6,
       "depthwise"},
      {"depthwise_line",
       {2, 16, 101},
       {16, 1, 39},
       square_window(1, 1, 38, 2),
       16,
       "depthwise-band"},
      {"depthwise_band",
       {kBatch, 64, Dim::symbol("length", {13, 405, 609})},
       {64, 1, 75},
       {{1}, {1}, {37}, {30}},
       64,
       "depthwise-band"},
      {"depthwise_multiplied", {1, 7, 6, 5}, {14, 1, 3, 3}, square_window(2, 1, 1), 7, "direct"},
      {"depthwise", {2, 24, 9, 8}, {24, 1, 3, 3}, square_window(2, 2, 1), 24, "depthwise"},
      {"wide_padding", {1, 8, 3, 3}, {8, 8, 2, 2}, square_window(2, 7, 140, 3), 1, "mma"},
      {"dynamic", {kBatch, 72, kHeight, kWidth}, {36, 72, 3, 3}, square_window(2, 2, 1)},
      {"dynamic_stem", {kBatch, 3, kHeight, kWidth}, {16, 3, 3, 3}, square_window(2, 2, 1)},
  };
}

struct MatMulShape {
  const char* name;
  Shape left, right;
};

std::vector<MatMulShape> matmuls() {
  return {{"odd", {67, 100}, {100, 7}},
          {"tiny", {1, 3}, {3, 1}},
          {"batched", {2, 3, 33, 40}, {2, 3, 40, 70}},
          {"broadcast", {2, 1, 9, 24}, {1, 3, 24, 17}},
          {"shared_right", {3, 50, 72}, {72, 130}},
          {"dynamic", {kBatch, kHeight, kDepth}, {kBatch, kDepth, kHeight}}};
}

void residual_block(CaseBuilder& b) {
  const Wire x =
      b.relu(b.conv(b.input({kBatch, 64, 7, 9}), {64, 64, 1, 1}, square_window(2, 1, 0)));
  const Wire y = b.conv(x, {64, 64, 3, 3}, square_window(2, 1, 1));
  b.output(b.relu(b.add_channel_bias(y, b.weights({64})) + x));
}

void gated_into_concat(CaseBuilder& b) {
  const Wire x = b.input({2, 16, 6, 5});
  const Wire left = b.conv(x, {24, 16, 3, 3}, square_window(2, 1, 1));
  const Wire right = b.conv(x, {7, 16, 1, 1}, square_window(2, 1, 0)) * b.input({2, 1, 6, 5});
  const Wire joined = b.concat({left * b.unary(Fn::sigmoid, left), right, x}, 1);
  b.output(b.conv(joined, {8, 47, 1, 1}, square_window(2, 1, 0)));
}

void stored_through_views(CaseBuilder& b) {
  const Wire y = b.conv(b.input({kBatch, 32, 5, 4}), {15, 32, 1, 1}, square_window(2, 1, 0));
  const Wire rows = b.swap_axes(b.reshape(y, {kBatch, 3, 5, 20}), 2, 3);
  b.output(b.unary(Fn::tanh, b.reshape(rows, {kBatch, 60, 5}) + b.weights({60, 5})));
}

void separable(CaseBuilder& b) {
  const Wire wide = b.conv(b.input({kBatch, 8, kHeight, 9}), {24, 8, 1, 1}, square_window(2, 1, 0));
  const Wire spread = b.relu(b.conv(wide, {24, 1, 3, 3}, square_window(2, 1, 1), 24));
  b.output(b.conv(spread, {8, 24, 1, 1}, square_window(2, 1, 0)));
}

void linear(CaseBuilder& b) {
  const Wire x = b.input({kBatch, 1000});
  b.output(b.matmul(x, b.swap_axes(b.weights({100, 1000}), 0, 1)) + b.weights({100}));
}

void upsampled_into_concat(CaseBuilder& b) {
  const Wire small = b.reshape(b.input({kBatch, 16, 3, 5}), {kBatch, 16, 3, 1, 5, 1});
  const Wire large = b.reshape(b.broadcast(small, {kBatch, 16, 3, 2, 5, 3}), {kBatch, 16, 6, 15});
  const Wire joined = b.concat({b.input({kBatch, 24, 6, 15}), large}, 1);
  b.output(b.relu(b.conv(joined, {20, 40, 1, 1}, square_window(2, 1, 0))));
}

void sibling_branches(CaseBuilder& b) {
  const Wire x = b.input({kBatch, 32, 5, 7});
  const auto branch = [&](int64_t channels) {
    const Wire y = b.add_channel_bias(b.conv(x, {channels, 32, 1, 1}, square_window(2, 1, 0)),
                                      b.weights({channels}));
    return y * b.unary(Fn::sigmoid, y);
  };
  const Wire main = branch(16);
  const Wire deep = main + b.conv(main, {16, 16, 3, 3}, square_window(2, 1, 1));
  b.output(b.conv(b.concat({deep, branch(24)}, 1), {9, 40, 1, 1}, square_window(2, 1, 0)));
}

void heads_joined(CaseBuilder& b) {
  std::vector<Value> heads;
  for (const int64_t side : {5, 3}) {
    const Wire y =
        b.conv(b.input({kBatch, 16, side, side}), {21, 16, 1, 1}, square_window(2, 1, 0));
    const Wire rows = b.swap_axes(b.reshape(y, {kBatch, 3, 7, side * side}), 2, 3);
    heads.push_back(b.reshape(rows, {kBatch, 3 * side * side, 7}));
  }
  b.output(b.unary(Fn::sigmoid, b.concat(heads, 1) + b.weights({102, 1})));
}

void attention_scores(CaseBuilder& b) {
  const Wire packed = b.reshape(b.input({2, 19, 192}), {2, 19, 6, 32});
  const Wire query = b.transpose(b.slice(packed, 2, 0, 3), {0, 2, 1, 3});
  const Wire key = b.transpose(b.slice(packed, 2, 3, 3), {0, 2, 3, 1});
  b.output(b.matmul(query, key) * 0.125);
}

}  // namespace

std::vector<KernelCase> gemm_cases() {
  std::vector<KernelCase> cases;
  const auto add = [&](const std::string& name, const std::function<void(CaseBuilder&)>& define,
                       const char* tactic) {
    const bool is_depthwise = std::string_view(tactic) == "depthwise";
    cases.push_back({name + "_fp16", define, Precision::fp16, true, tactic});
    cases.push_back(
        {name + "_fp32", define, Precision::fp32, false, is_depthwise ? "direct" : "simt"});
  };
  for (const ConvShape& shape : convolutions()) {
    const auto define = [shape](CaseBuilder& b) {
      const Wire y = b.conv(b.input(shape.input), shape.filter, shape.window, shape.groups);
      b.output(b.relu(b.add_channel_bias(y, b.weights({shape.filter[0]}))));
    };
    add(std::string("conv_") + shape.name, define, shape.tactic);
  }
  for (const MatMulShape& shape : matmuls()) {
    const auto define = [shape](CaseBuilder& b) {
      const Wire left = b.input(shape.left);
      b.output(b.matmul(left, b.input(shape.right)));
    };
    add(std::string("matmul_") + shape.name, define, "wgmma");
  }
  add("residual_block", residual_block, "wgmma");
  add("gated_into_concat", gated_into_concat, "wgmma");
  add("stored_through_views", stored_through_views, "wgmma");
  add("linear", linear, "wgmma");
  add("upsampled_into_concat", upsampled_into_concat, "wgmma");
  add("sibling_branches", sibling_branches, "wgmma");
  add("heads_joined", heads_joined, "wgmma");
  for (const auto& [name, precision] :
       {std::pair{"_bf16", Precision::bf16}, {"_tf32", Precision::tf32}}) {
    cases.push_back(
        {std::string("residual_block") + name, residual_block, precision, false, "wgmma"});
    cases.push_back({std::string("linear") + name, linear, precision, false, "wgmma"});
    cases.push_back(
        {std::string("gated_into_concat") + name, gated_into_concat, precision, false, "wgmma"});
  }
  cases.push_back({"separable_fp32", separable, Precision::fp32, false, "depthwise"});
  add("attention_scores", attention_scores, "wgmma");
  cases.push_back({"residual_block_with_fp32_io", residual_block, Precision::fp16, false, "wgmma"});
  for (const DType dtype : {DType::f64, DType::i64}) {
    cases.push_back({"matmul_" + std::string(to_string(dtype)), [dtype](CaseBuilder& b) {
                       const Wire left = b.input({2, 9, 35}, dtype);
                       b.output(b.matmul(left, b.input({35, 7}, dtype)));
                     }});
  }
  return cases;
}

}  // namespace swage::testing
