// Serialized timings are a line with the format's version, a line with the digest of the rest, and
// the text form of `Stored`.

#include <fmt/core.h>

#include "base/fields.h"
#include "base/hash.h"
#include "swage/build.h"
#include "swage/error.h"

namespace swage {
namespace {

struct Stored {
  std::string device = {};
  std::vector<std::string> layers = {}, choices = {};

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device);
    visit("layers", self.layers);
    visit("choices", self.choices);
  }
};

std::string header_for(std::string_view body) {
  return fmt::format("SWAGE TIMINGS 1\n{}\n", digest(body));
}

}  // namespace

std::string Timings::serialize() const {
  Stored stored = {device};
  for (const auto& [layer, choice] : choices) {
    stored.layers.push_back(layer);
    stored.choices.push_back(choice);
  }
  const std::string body = to_text(stored);
  return header_for(body) + body;
}

Timings Timings::deserialize(std::string_view bytes) {
  const std::string_view body = bytes.substr(std::min(header_for("").size(), bytes.size()));
  if (!bytes.starts_with(header_for(body))) {
    throw InputError({.cause = "the timing cache is damaged, or is not Swage's",
                      .cure = "start with an empty one; a build fills it"});
  }
  const auto stored = from_text<Stored>(body);
  Timings timings = {stored.device, {}};
  for (size_t i = 0; i < std::min(stored.layers.size(), stored.choices.size()); ++i)
    timings.choices[stored.layers[i]] = stored.choices[i];
  return timings;
}

}  // namespace swage
