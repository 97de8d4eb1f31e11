#include <cmath>

#include "compiler/quantize/histogram.h"
#include "compiler/quantize/selection.h"
#include "ptec/compiler/passes/interpret.h"

namespace ptec {
namespace {

std::span<const float> floatsOf(const OwnedTensor& tensor) {
  return {tensor.view().as<float>(), static_cast<size_t>(tensor.sizes.product())};
}

void checkFinite(const OwnedTensor& tensor, std::string_view name, size_t sample) {
  if (tensor.dtype != DType::F32) return;
  require(std::ranges::all_of(floatsOf(tensor), [](float x) { return std::isfinite(x); }), Code::Input,
          "calibration call {} gives infinity or NaN in {}; calibrate on data that the model handles, or leave that "
          "layer out with --quantize-exclude",
          sample, name);
}

class ChannelMeans {
 public:
  void add(const OwnedTensor& tensor, int dim) {
    int64_t channels = tensor.sizes[dim];
    int64_t run = 1;
    for (int d = dim + 1; d < tensor.sizes.size(); ++d) run *= tensor.sizes[d];
    std::span<const float> values = floatsOf(tensor);
    sums_.resize(channels);
    for (int64_t start = 0; start < std::ssize(values); start += run) {
      for (float value : values.subspan(start, run)) sums_[start / run % channels] += value;
    }
    count_ += std::ssize(values) / channels;
  }

  std::vector<float> means() const {
    std::vector<float> means;
    for (double sum : sums_)
      means.push_back(static_cast<float>(sum / static_cast<double>(std::max<int64_t>(count_, 1))));
    return means;
  }

 private:
  std::vector<double> sums_;
  int64_t count_ = 0;
};

class Calibration {
 public:
  explicit Calibration(const Selection& selection)
      : histograms(selection.rounded.size()), means(selection.integerLayers.size()), wasSeen(histograms.size()) {
    for (size_t i = 0; i < selection.rounded.size(); ++i) watch(selection.rounded[i]).position = i;
    for (size_t i = 0; i < means.size(); ++i) {
      const Node& layer = *selection.integerLayers[i];
      int channelDim = layer.is("ptec::linear") ? layer.input()->type.rank() - 1 : 1;
      watch(layer.input()).readers.emplace_back(i, channelDim);
    }
    for (const Node* sum : selection.rectifiedSums) {
      Value* left = sum->input(0);
      Value* right = sum->input(1);
      if (left->type != right->type || watch(left).partner || watch(right).partner || left == right) continue;
      for (auto [term, other] : {std::pair(left, right), std::pair(right, left)}) {
        watch(term).partner = &watch(other);
        watch(term).feedsOnlySum = term->uses == 1;
      }
    }
  }

  void observe(const Value& value, const OwnedTensor& tensor, size_t sample) {
    auto found = watched_.find(value.name);
    if (found == watched_.end()) return;
    Watched& watched = found->second;
    checkFinite(tensor, "an activation", sample);
    for (auto [layer, dim] : watched.readers) means[layer].add(tensor, dim);
    if (!watched.partner) {
      record(watched, tensor, nullptr);
    } else if (std::optional<OwnedTensor> other = std::exchange(watched.partner->waiting, std::nullopt)) {
      record(watched, tensor, &*other);
      record(*watched.partner, *other, &tensor);
    } else {
      watched.waiting = tensor;
    }
  }

  std::vector<Histogram> histograms;
  std::vector<ChannelMeans> means;
  std::vector<bool> wasSeen;

 private:
  struct Watched {
    /// Among the rounded values.
    std::optional<size_t> position;
    /// The layers that read it, each with the dim of its channels.
    std::vector<std::pair<size_t, int>> readers;
    /// The other term of its rectified sum. The term that is computed first is kept in `waiting` until the second is.
    Watched* partner = nullptr;
    std::optional<OwnedTensor> waiting;
    bool feedsOnlySum = false;
  };

  /// The interpreter works on a copy, in which only names tell the values apart.
  Watched& watch(Value* value) {
    if (isNamed_.insert(value).second) value->name = format("{}_q{}", value->name, isNamed_.size());
    return watched_[value->name];
  }

  void record(const Watched& watched, const OwnedTensor& tensor, const OwnedTensor* partner) {
    if (!watched.position) return;
    wasSeen[*watched.position] = true;
    std::span<const float> values = floatsOf(tensor);
    for (size_t i = 0; i < values.size(); ++i) {
      // Once a term cancels its partner the ReLU gives 0, so the grid need not reach any lower.
      float value = values[i];
      if (watched.feedsOnlySum) value = std::max(value, std::min(-floatsOf(*partner)[i], 0.0F));
      histograms[*watched.position].add(value);
    }
  }

  std::unordered_set<const Value*> isNamed_;
  std::unordered_map<std::string, Watched> watched_;
};

}  // namespace

void calibrate(Method& method, std::span<const Sample> samples, Recipe& recipe) {
  require(!samples.empty(), Code::Input,
          "int8 needs calibration data for `{}`, to learn the range of each activation; pass typical inputs with "
          "--calibration DIR, or use int8-dynamic, which needs none",
          method.name);
  Selection selection(method, recipe);
  Calibration calibration(selection);
  Interpreter interpreter(method);
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    for (size_t i = 0; i < samples[sample].size(); ++i) checkFinite(samples[sample][i], format("input {}", i), sample);
    interpreter.observer = [&](const Value& value, OwnedTensor& tensor) { calibration.observe(value, tensor, sample); };
    interpreter.run(samples[sample]);
  }

  std::vector<float>& ranges = recipe.ranges[method.name];
  ranges.clear();
  for (size_t i = 0; i < selection.rounded.size(); ++i) {
    const Node* producer = selection.rounded[i]->producer;
    locate(producer ? producer->loc : nullptr, [&] {
      require(calibration.wasSeen[i], Code::Input,
              "no calibration call reaches this layer; add one that takes its branch, or leave it out with "
              "--quantize-exclude");
    });
    auto [low, high] = calibration.histograms[i].bestRange();
    ranges.insert(ranges.end(), {low, high});
  }
  std::vector<std::vector<float>>& inputMeans = recipe.inputMeans[method.name];
  inputMeans.clear();
  for (const ChannelMeans& layer : calibration.means) inputMeans.push_back(layer.means());
}

}  // namespace ptec
