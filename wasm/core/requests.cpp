#include "requests.h"

#include "files.h"
#include "imports.h"
#include "ptec/support/limits.h"
#include "session/json_parts.h"

namespace ptec {
namespace {

/// The port's shape, with any one dynamic dim taking up the elements that the others leave.
Dims sizesFor(const Port& port, int64_t count) {
  Dims sizes;
  for (const Sym& size : port.type.shape) sizes.push_back(size.isConstant() ? size.fixed() : -1);
  require(std::ranges::count(sizes, -1) <= 1, Code::Input,
          "the input {} has several dynamic dims, so give it as {{ data, shape }}", port.name);
  std::ranges::replace(sizes, -1, count / std::max<int64_t>(-sizes.product(), 1));
  return sizes;
}

OwnedTensor tensorFrom(Json tensor, const Port& port) {
  SourcePtr source = sourceFrom(tensor);
  std::optional<DType> named = dtypeNamed(tensor["dtype"].string());
  if (!named) fail(Code::Input, "{} has an unknown dtype", source->name());
  DType dtype = *named;
  auto count = static_cast<int64_t>(source->size() / elementSize(dtype));
  Dims sizes = tensor.find("shape") ? Dims() : sizesFor(port, count);
  for (Json size : tensor.find("shape").items()) sizes.push_back(size.integer());
  require(byteCount(dtype, sizes) == source->size(), Code::Input, "{} has {} elements, but its shape {} needs {}",
          source->name(), count, sizes, sizes.product());
  Blob data = source->readAll();
  require(dtype != DType::Bool || std::ranges::all_of(data.bytes(), [](uint8_t byte) { return byte <= 1; }),
          Code::Input, "{} is a bool tensor, so its elements must be 0 or 1", source->name());
  return adaptInput(port, {dtype, sizes, std::move(data)});
}

void dispatch(Json request, JsonWriter& reply) {
  Limits limits;
  for (Json assignment : request.find("limits").items()) limits.set(assignment.string());
  ScopedLimits scope(limits);
  std::string_view name = request["request"].string();
  for (std::span<const Request> requests : {compilerRequests(), runtimeRequests()}) {
    auto found = std::ranges::find(requests, name, &Request::name);
    if (found != requests.end()) return found->serve(request, reply);
  }
  fail(Code::Internal, "this module has no request {}", name);
}

/// What `ptecServe` returns.
constexpr int kRefused = 0;
constexpr int kServed = 1;

void give(const JsonWriter& reply) { js::give(reply.text().data(), reply.text().size()); }

int refuse(const Error& error) {
  JsonWriter reply;
  reply.object([&] { writeError(reply, error); });
  give(reply);
  return kRefused;
}

}  // namespace

SourcePtr sourceFrom(Json file) { return sourceOf(handleOf(file), std::string(file["name"].string())); }

int handleOf(Json file) { return static_cast<int>(file["$file"].integer()); }

void readOptions(Json arguments, const Options& options) {
  setFromJson(options, arguments.find("options"), sourceFrom);
}

std::vector<OwnedTensor> inputsFrom(Json given, const std::vector<Port>& ports) {
  std::vector<Json> tensors = given["tensors"].items();
  if (given.find("names")) {
    std::vector<std::string> names;
    for (Json name : given["names"].items()) names.emplace_back(name.string());
    std::vector<Json> ordered;
    for (size_t position : matchInputNames({.inputs = ports}, names)) ordered.push_back(tensors[position]);
    tensors = std::move(ordered);
  }
  require(tensors.size() == ports.size(), Code::Input, "{} tensor{} needed ({}), not {}", ports.size(),
          ports.size() == 1 ? " is" : "s are", join(ports, ", ", [](const Port& port) { return port.name; }),
          tensors.size());
  std::vector<OwnedTensor> inputs;
  for (const Port& port : ports) inputs.push_back(tensorFrom(tensors[inputs.size()], port));
  return inputs;
}

void giveTensor(JsonWriter& reply, const Tensor& tensor) {
  js::give(tensor.data, tensor.bytes().size());
  reply.field("dtype", longName(tensor.dtype));
  reply.key("shape").array(tensor.sizes);
}

/// `file` holds the request. The last thing given is the reply, or the error.
PTEC_EXPORT(serve) int ptecServe(int file) {
  try {
    JsonDocument request(readText(file), "the request");
    JsonWriter reply;
    dispatch(request.root(), reply);
    give(reply);
    return kServed;
  } catch (const Error& error) {
    return refuse(error);
  } catch (const std::bad_alloc&) {
    return refuse({Code::Memory, "out of memory"});
  } catch (const std::exception& other) {
    return refuse({Code::Internal, other.what()});
  }
}

}  // namespace ptec
