#include "backends/nnapi/delegate/library.h"

#include <array>

namespace ptec::nnapi {
namespace {

struct Status {
  std::string_view name, meaning;
};

constexpr Status kStatuses[] = {
    {"NO_ERROR"},
    {"OUT_OF_MEMORY", "there is too little memory"},
    {"INCOMPLETE", "the work was left unfinished"},
    {"UNEXPECTED_NULL", "an argument is missing"},
    {"BAD_DATA", "it rejects the model or its inputs"},
    {"OP_FAILED", "the driver failed"},
    {"BAD_STATE", "the object is not ready for this call"},
    {"UNMAPPABLE", "a file cannot be mapped"},
    {"OUTPUT_INSUFFICIENT_SIZE", "an output is larger than its buffer"},
    {"UNAVAILABLE_DEVICE", "the accelerator is not available"},
    {"MISSED_DEADLINE_TRANSIENT", "it was too slow this time; try again"},
    {"MISSED_DEADLINE_PERSISTENT", "it is too slow on this device"},
    {"RESOURCE_EXHAUSTED_TRANSIENT", "the driver is busy; try again"},
    {"RESOURCE_EXHAUSTED_PERSISTENT", "the model is too large for the driver"},
    {"DEAD_OBJECT", "the driver has stopped"},
};

}  // namespace

Library::Library() : library_("libneuralnetworks.so") {
  require(library_.isLoaded(), Code::Unsupported,
          "the program needs Android's libneuralnetworks.so ({}); run it on Android, or convert the model with "
          "--backend xnnpack",
          library_.failure());
}

void* Library::find(const char* name) const {
  // On the stack, so that a repeated call allocates nothing.
  std::array<char, 96> symbol{};
  fmt::format_to_n(symbol.data(), symbol.size() - 1, "ANeuralNetworks{}", name);
  void* function = library_.find(symbol.data());
  require(function != nullptr, Code::Unsupported,
          "this device's NNAPI has no ANeuralNetworks{}; convert the model with a lower --nnapi-feature-level", name);
  return function;
}

void Library::check(const char* name, int status) {
  constexpr int kOutOfMemory = 1, kBadData = 4;
  if (status == 0) return;
  require(status > 0 && status < std::ssize(kStatuses), Code::Execution, "ANeuralNetworks{} gave the unknown status {}",
          name, status);
  Error error(
      status == kOutOfMemory ? Code::Memory : Code::Execution,
      format("ANeuralNetworks{} gave ANEURALNETWORKS_{}: {}", name, kStatuses[status].name, kStatuses[status].meaning));
  if (status == kBadData) error.notes.emplace_back("The device may need a lower --nnapi-feature-level at conversion.");
  throw error;
}

}  // namespace ptec::nnapi
