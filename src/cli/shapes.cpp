#include "cli/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "cli/text.h"
#include "swage/error.h"

namespace swage::cli {
namespace {

using List = std::vector<int64_t>;

[[noreturn]] void refuse(const ProfileOption& option, std::string cause) {
  const char* forms = "NAME=1x3x224x224 or as NAME=1x3x224x224,8x3x224x224,32x3x224x224";
  if (option.flag == "--dim") forms = "NAME=128 or as NAME=1,128,512";
  if (option.flag == "--values") forms = "NAME=2x-1 or as NAME=1x1,2x3,8x8";
  throw InputError(
      {.where = fmt::format("option '{} {}'", option.flag, option.text),
       .cause = std::move(cause),
       .cure = fmt::format("give each name once in a profile, as {} (least, usual, most)", forms)});
}

int64_t parse_number(std::string_view text, const ProfileOption& option) {
  const bool is_size = option.flag != "--values";
  int64_t number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  if (parsed.ec == std::errc() && parsed.ptr == text.end() && (number >= 0 || !is_size))
    return number;
  refuse(option, fmt::format("'{}' is not {}", text, is_size ? "a size" : "an integer"));
}

List parse_list(std::string_view text, const ProfileOption& option) {
  if (option.flag == "--dim") return {parse_number(text, option)};
  List list;
  if (text.empty()) return list;  // the shape of a scalar
  for (const std::string_view part : split(text, 'x')) list.push_back(parse_number(part, option));
  return list;
}

ShapeRange parse_range(std::string_view text, const ProfileOption& option) {
  const auto lists = split(text, ',');
  if (lists.size() == 1) return parse_list(lists[0], option);
  if (lists.size() != 3) {
    refuse(option, fmt::format("it has {} {}, not 1 or 3", lists.size(),
                               option.flag == "--shape" ? "shapes" : "parts"));
  }
  return {parse_list(lists[0], option), parse_list(lists[1], option), parse_list(lists[2], option)};
}

void add_range(Profile& profile, const ProfileOption& option) {
  const size_t equals = option.text.rfind('=');
  const bool is_dim = option.flag == "--dim";
  if (equals == std::string::npos || equals == 0) {
    refuse(option, is_dim ? "it does not name a dimension" : "it does not name an input");
  }
  const std::string name = option.text.substr(0, equals);
  const ShapeRange range = parse_range(option.text.substr(equals + 1), option);
  auto& lists = option.flag == "--shape" ? profile.shapes : profile.values;
  const bool is_new =
      is_dim ? profile.dims.emplace(name, DimRange{range.min[0], range.opt[0], range.max[0]}).second
             : lists.emplace(name, range).second;
  if (!is_new) refuse(option, fmt::format("'{}' already has a range in this profile", name));
}

void widen(ShapeRange& range, const List& list) {
  for (size_t i = 0; i < list.size(); ++i) {
    range.min[i] = std::min(range.min[i], list[i]);
    range.max[i] = std::max(range.max[i], list[i]);
  }
}

ShapeRange cover_shapes(const std::string& name, const std::vector<TensorMap>& samples) {
  ShapeRange range = samples.front().at(name).shape();
  for (const TensorMap& sample : samples) {
    const Tensor& tensor = sample.at(name);
    if (tensor.shape().size() != range.opt.size()) {
      throw ShapeError({.where = fmt::format("input '{}'", name),
                        .cause = fmt::format("one sample has {} dimensions, and another is {}",
                                             range.opt.size(), describe(tensor)),
                        .cure = "give it the same number of dimensions in every sample"});
    }
    widen(range, tensor.shape());
  }
  return range;
}

// Nothing if the profile does not fix the input's shape.
std::optional<List> fixed_shape(const Declaration& input, const Profile& profile) {
  if (const auto given = profile.shapes.find(input.name); given != profile.shapes.end()) {
    const ShapeRange& range = given->second;
    return range.min == range.max ? std::optional(range.min) : std::nullopt;
  }
  if (is_dynamic(input)) return std::nullopt;
  List shape;
  for (const Extent& extent : input.shape) shape.push_back(extent.size);
  return shape;
}

List elements_of(const Tensor& tensor) {
  List elements(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) elements[i] = tensor.integer(i);
  return elements;
}

void cover_values(Profile& profile, const Declaration& input,
                  const std::vector<TensorMap>& samples) {
  const std::optional<List> shape = fixed_shape(input, profile);
  const auto can_decide_sizes = [&](const TensorMap& sample) {
    const Tensor& tensor = sample.at(input.name);
    return tensor.shape() == shape && tensor.size() <= kMostSizeValues;
  };
  if (!is_integer(input.dtype) || !std::ranges::all_of(samples, can_decide_sizes)) return;
  ShapeRange range = elements_of(samples.front().at(input.name));
  for (const TensorMap& sample : samples) widen(range, elements_of(sample.at(input.name)));
  profile.values.try_emplace(input.name, range);
}

}  // namespace

bool is_dynamic(const Declaration& input) {
  return !input.has_shape ||
         std::ranges::any_of(input.shape, [](const Extent& extent) { return extent.size < 0; });
}

std::vector<Profile> parse_profiles(const std::vector<ProfileOption>& options) {
  std::vector<Profile> profiles;
  bool starts_profile = true;
  for (const ProfileOption& option : options) {
    if (option.flag == "--profile") {
      starts_profile = true;
      continue;
    }
    if (starts_profile) profiles.emplace_back();
    starts_profile = false;
    add_range(profiles.back(), option);
  }
  return profiles;
}

std::vector<Profile> cover_samples(std::vector<Profile> profiles,
                                   const std::vector<Declaration>& inputs,
                                   const std::vector<TensorMap>& samples) {
  if (samples.empty()) return profiles;
  if (profiles.empty()) profiles.emplace_back();
  for (Profile& profile : profiles) {
    const bool has_shapes = !profile.shapes.empty() || !profile.dims.empty();
    for (const Declaration& input : inputs) {
      if (!has_shapes && is_dynamic(input))
        profile.shapes[input.name] = cover_shapes(input.name, samples);
      cover_values(profile, input, samples);
    }
  }
  return profiles;
}

}  // namespace swage::cli
