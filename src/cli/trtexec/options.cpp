#include "cli/trtexec/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cli/text.h"
#include "swage/error.h"

namespace swage::cli::trtexec {
namespace {

// A flag that takes a value ends in "=".
struct Group {
  std::string_view title, flags;
};

constexpr auto kGroups = std::to_array<Group>({
    {"Files", "onnx= saveEngine= loadEngine= timingCacheFile= calib= staticPlugins="},
    {"Shapes", "minShapes= optShapes= maxShapes= shapes= maxBatch= batch="},
    {"Precision",
     "fp16 bf16 int8 fp8 best noTF32 stronglyTyped precisionConstraints= layerPrecisions= "
     "inputIOFormats= outputIOFormats="},
    {"Build",
     "memPoolSize= workspace= tacticSources= profilingVerbosity= refit skipInference useDLACore= "
     "allowGPUFallback"},
    {"Run", "warmUp= duration= iterations= infStreams= device= noDataTransfers loadInputs="},
    {"Report",
     "help verbose avgRuns= percentile= dumpOutput dumpProfile dumpLayerInfo separateProfileRun "
     "exportTimes= exportProfile= exportOutput= exportLayerInfo="},
    {"Without effect",
     "explicitBatch useCudaGraph useSpinWait threads noBuilderCache strictTypes "
     "builderOptimizationLevel= avgTiming= minTiming= maxAuxStreams="},
});

const std::map<std::string_view, std::string_view> kSynonyms = {{"plugins", "staticPlugins"},
                                                                {"dynamicPlugins", "staticPlugins"},
                                                                {"streams", "infStreams"},
                                                                {"buildOnly", "skipInference"}};

bool is_flag(std::string_view spelling) {
  return std::ranges::any_of(kGroups, [&](const Group& group) {
    return std::ranges::count(split(group.flags, ' '), spelling) > 0;
  });
}

bool matches(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

}  // namespace

void throw_bad_flag(const std::string& flag, std::string cause, std::string cure) {
  throw InputError(
      {.where = "option --" + flag, .cause = std::move(cause), .cure = std::move(cure)});
}

double parse_number(const std::string& flag, std::string_view text, double least) {
  constexpr double kMost = 1e15;
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && value >= least && value <= kMost) return value;
  throw_bad_flag(flag, fmt::format("'{}' is not a number of at least {}", text, least),
                 "give one after '='");
}

NamedValues::NamedValues(const std::string& flag, const std::string& text) : flag_(flag) {
  if (text.empty()) return;
  for (const std::string_view entry : split(text, ',')) {
    const size_t colon = entry.rfind(':');
    if (colon == std::string_view::npos)
      throw_bad_flag(flag, fmt::format("'{}' has no colon", entry), "write NAME:VALUE,NAME:VALUE");
    std::string_view name = entry.substr(0, colon);
    if (name.size() >= 2 && name.starts_with('\'') && name.ends_with('\''))
      name = name.substr(1, name.size() - 2);
    entries_.emplace_back(name, entry.substr(colon + 1));
  }
}

const std::string* NamedValues::find(const std::string& name) const {
  const std::string* found = nullptr;
  for (const auto& [pattern, value] : entries_) {
    if (pattern == name) return &value;
    if (found == nullptr && matches(pattern, name)) found = &value;
  }
  return found;
}

std::optional<std::vector<int64_t>> NamedValues::shape_of(const std::string& name) const {
  const std::string* text = find(name);
  if (text == nullptr) return std::nullopt;
  std::vector<int64_t> shape;
  if (*text == "scalar") return shape;
  for (const std::string_view extent : split(*text, 'x'))
    shape.push_back(std::llround(parse_number(flag_, extent, -1)));
  return shape;
}

void NamedValues::expect_among(const std::vector<std::string>& names) const {
  constexpr size_t kMostListed = 12;
  for (const auto& entry : entries_) {
    if (std::ranges::any_of(names,
                            [&](const std::string& name) { return matches(entry.first, name); }))
      continue;
    throw_bad_flag(
        flag_, fmt::format("nothing is named '{}'", entry.first),
        names.size() <= kMostListed ? "use one of " + quote_all(names) : "use the model's names");
  }
}

Options::Options(std::span<char* const> arguments) {
  for (const std::string_view argument : arguments) {
    const size_t equals = std::min(argument.find('='), argument.size());
    std::string flag(argument == "-h"             ? "help"
                     : argument.starts_with("--") ? argument.substr(2, equals - 2)
                                                  : "");
    if (kSynonyms.contains(flag)) flag = kSynonyms.at(flag);
    if (flag == "uff")
      throw_bad_flag(flag, "Swage has no UFF parser",
                     "convert the TensorFlow model with tf2onnx, and use --onnx");
    if (flag == "deploy" || flag == "model")
      throw_bad_flag(flag, "Swage has no Caffe parser",
                     "convert the model to ONNX, as with caffe2onnx, and use --onnx");
    const bool has_value = equals < argument.size();
    if (is_flag(has_value ? flag : flag + '='))
      throw_bad_flag(flag, has_value ? "it takes no value" : "it needs a value",
                     "values follow '=', with no space");
    if (!is_flag(has_value ? flag + '=' : flag)) {
      throw InputError(
          {.cause = fmt::format("the option '{}' is unknown or not supported", argument),
           .cure = "see 'swage trtexec --help'"});
    }
    given_[flag].emplace_back(has_value ? argument.substr(equals + 1) : "");
  }
}

std::string Options::text(const std::string& flag, const std::string& fallback) const {
  return has(flag) ? given_.at(flag).back() : fallback;
}

std::vector<std::string> Options::all(const std::string& flag) const {
  return has(flag) ? given_.at(flag) : std::vector<std::string>();
}

NamedValues Options::named(const std::string& flag) const { return {flag, join(all(flag), ",")}; }

double Options::number(const std::string& flag, double fallback, double least) const {
  return has(flag) ? parse_number(flag, text(flag), least) : fallback;
}

size_t Options::choice(const std::string& flag, const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text(flag, choices.front()));
  if (found != choices.end()) return found - choices.begin();
  throw_bad_flag(flag, fmt::format("'{}' is not one of its values", text(flag)),
                 "use one of " + quote_all(choices));
}

std::string usage() {
  std::string text =
      "usage: swage trtexec (--onnx=MODEL | --loadEngine=PLAN) [OPTIONS]\nThe options are those of "
      "TensorRT's trtexec.\n";
  for (const auto& [title, flags] : kGroups) {
    text += fmt::format("\n{}:\n", title);
    for (const std::string_view flag : split(flags, ' ')) text += fmt::format("  --{}\n", flag);
  }
  return text;
}

}  // namespace swage::cli::trtexec
