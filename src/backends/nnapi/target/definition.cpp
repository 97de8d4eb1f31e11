#include "backends/definition.h"

#include "backends/nnapi/format.h"
#include "backends/nnapi/target/target.h"
#include "backends/xnnpack/target/target.h"

namespace ptec {
namespace {

Options optionsOf(NnapiOptions& settings) {
  auto setLayout = [&settings](const std::string& port, const std::string& order) {
    settings.isNhwc[port] = order == "nhwc";
  };
  return {
      {.name = "feature-level",
       .field = &settings.featureLevel,
       .placeholder = "N",
       .min = 1,
       .max = NnapiOptions::kMaxFeatureLevel,
       .help = "what the device has: 3 in Android 10 (default), 4 in Android 11, and 5 to 8 from Android 12"},
      {.name = "preference",
       .field = &settings.preference,
       .placeholder = "NAME",
       .choices = {std::begin(nnapi::kPreferences), std::end(nnapi::kPreferences)},
       .help = "the driver's aim (default: sustained-speed)"},
      {.name = "relax-fp16", .field = &settings.relaxesFloat32, .help = "let NNAPI compute float32 as float16"},
      {.name = "layout",
       .field = OptionField::byName<std::string>(setLayout),
       .placeholder = "ORDER",
       .choices = {"nhwc", "nchw"},
       .plural = "layouts",
       .help = "how NNAPI is handed this input or output, or all the others"},
      {.name = "output-shape",
       .field = &settings.outputShapes,
       .placeholder = "SIZES",
       .plural = "output-shapes",
       .help = "refuse the model unless the output has this shape; 0 is any size"},
  };
}

}  // namespace

BackendDefinition nnapiDefinition() {
  auto settings = std::make_shared<NnapiOptions>();
  return {.name = "nnapi",
          .summary = "Android's Neural Networks API, and XNNPACK for the rest",
          .device = "Android",
          .options = optionsOf(*settings),
          .makeTarget = [settings] { return nnapiTarget(*settings); },
          .fixedTargets = {&xnnpackTarget()}};
}

}  // namespace ptec
