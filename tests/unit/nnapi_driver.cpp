#include "nnapi_driver.h"

#include "backends/nnapi/delegate/library.h"
#include "testing.h"

namespace ptec {

host::Controls& resetNnapiDriver() {
  static const SharedLibrary kLibrary(PTEC_NNAPI_HOST);
  REQUIRE_MESSAGE(kLibrary.isLoaded(), kLibrary.failure().c_str());
  auto& controls = *static_cast<host::Controls*>(kLibrary.find("nnapiHostControls"));
  REQUIRE(controls.liveObjects == 0);
  return controls = {};
}

namespace {

/// One operation on float tensors, which a test then spoils.
struct Trial {
  doctest::String outcome() const {
    return errorOf([&] {
      nnapi::Library library;
      nnapi::Handle model = library.make("Model_create", "Model_free");
      for (const std::vector<uint32_t>& sizes : dims) {
        nnapi::OperandType type{3, static_cast<uint32_t>(sizes.size()), sizes.data(), scale, 0};
        library.call("Model_addOperand", model.get(), &type);
      }
      uint32_t input = 0;
      library.call("Model_addOperation", model.get(), code, 1U, &input, 1U, &result);
      library.call("Model_identifyInputsAndOutputs", model.get(), 1U, &input, 1U, &output);
      for (int i = 0; i < finishes; ++i) library.call("Model_finish", model.get());
      nnapi::Handle compilation = library.make("Compilation_create", "Compilation_free", model.get());
      library.call("Compilation_finish", compilation.get());
      nnapi::Handle execution = library.make("Execution_create", "Execution_free", compilation.get());
      float in[2] = {-1, 2}, out[2];
      library.call("Execution_setInput", execution.get(), 0, nullptr, in, length);
      library.call("Execution_setOutput", execution.get(), 0, nullptr, out, sizeof(out));
      for (int i = 0; i < runs; ++i) library.call("Execution_compute", execution.get());
      CHECK(std::pair(out[0], out[1]) == std::pair(0.0F, 2.0F));
    });
  }

  std::vector<std::vector<uint32_t>> dims{{2}, {2}};
  float scale = 0;
  int32_t code = 19;  // RELU
  uint32_t result = 1, output = 1;
  int finishes = 1, runs = 1;
  size_t length = 8;
};

TEST_CASE("the NNAPI host driver rejects what Android's documentation forbids") {
  host::Controls& driver = resetNnapiDriver();
  driver.explains = false;
  driver.featureLevel = 3;
  CHECK(Trial{}.outcome() == "no error");
  const std::pair<Trial, const char*> kSpoilt[] = {
      {{.dims = {{2}, {3}}}, "Model_finish gave ANEURALNETWORKS_BAD_DATA"},
      {{.dims = {{1, 1, 1, 1, 2}, {1, 1, 1, 1, 2}}}, "Model_finish gave ANEURALNETWORKS_BAD_DATA"},
      {{.scale = 1}, "addOperand gave ANEURALNETWORKS_BAD_DATA"},
      {{.code = 0}, "Model_finish gave ANEURALNETWORKS_BAD_DATA"},
      {{.code = 99}, "addOperation gave ANEURALNETWORKS_BAD_DATA"},
      {{.result = 2}, "addOperation gave ANEURALNETWORKS_BAD_DATA"},
      {{.result = 0}, "Model_finish gave ANEURALNETWORKS_BAD_DATA"},
      {{.output = 0}, "Model_finish gave ANEURALNETWORKS_BAD_DATA"},
      {{.finishes = 0}, "Compilation_create gave ANEURALNETWORKS_BAD_STATE"},
      {{.finishes = 2}, "Model_finish gave ANEURALNETWORKS_BAD_STATE"},
      {{.runs = 2}, "compute gave ANEURALNETWORKS_BAD_STATE"},
      {{.length = 4}, "setInput gave ANEURALNETWORKS_BAD_DATA"},
  };
  for (const auto& [trial, message] : kSpoilt) CHECK(trial.outcome() == doctest::Contains(message));
}

}  // namespace
}  // namespace ptec
