// Translates and learns through LoadSavedModel, the loader that TensorFlow Serving uses.
//
// Usage: cpp_host MODEL/VERSION SOURCE POST_EDIT [STATE]
// Prints step, state, log_prob and translation, with tabs between, before the update and after it.
// With the folder STATE, it starts from what it learnt before, and keeps this update there.

#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kept_state.h"
#include "tensorflow/cc/saved_model/loader.h"

namespace tf = tensorflow;
using Tensors = std::map<std::string, tf::Tensor>;

void Check(const absl::Status& status) {
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
    std::exit(1);
  }
}

template <typename T>
tf::Tensor Row(const T& value) {
  tf::Tensor tensor(tf::DataTypeToEnum<T>::value, tf::TensorShape({1}));
  tensor.flat<T>()(0) = value;
  return tensor;
}

// A signature maps the names of its inputs and outputs to those of the graph's tensors.
Tensors Call(const tf::SavedModelBundle& model, const std::string& name, const Tensors& inputs) {
  const auto found = model.GetSignatures().find(name);
  if (found == model.GetSignatures().end()) {
    Check(absl::NotFoundError("The model has no signature " + name + ". Is it read-only?"));
  }
  const tf::SignatureDef& signature = found->second;

  std::vector<std::pair<std::string, tf::Tensor>> feeds;
  for (const auto& [key, tensor] : inputs) {
    feeds.emplace_back(signature.inputs().at(key).name(), tensor);
  }
  std::vector<std::string> keys, fetches;
  for (const auto& [key, info] : signature.outputs()) {
    keys.push_back(key);
    fetches.push_back(info.name());
  }
  std::vector<tf::Tensor> results;
  Check(model.GetSession()->Run(feeds, fetches, {}, &results));

  Tensors outputs;
  for (size_t i = 0; i < keys.size(); ++i) outputs[keys[i]] = results[i];
  return outputs;
}

// Returns the model's state.
tf::Tensor Report(const tf::SavedModelBundle& model, const tf::Tensor& source) {
  Tensors status = Call(model, "status", {{"ping", Row<int32_t>(0)}});
  Tensors best = Call(model, "serving_default", {{"source", source}});
  std::cout << status["step"].flat<int64_t>()(0) << "\t" << status["state"].flat<tf::tstring>()(0)
            << "\t" << best["log_prob"].flat<float>()(0) << "\t"
            << best["translation"].flat<tf::tstring>()(0) << "\n";
  return status["state"];
}

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::cerr << "Usage: " << argv[0] << " MODEL/VERSION SOURCE POST_EDIT [STATE]\n";
    return 2;
  }
  tf::SavedModelBundle model;  // owns the weights, and so all that is learnt
  tf::SessionOptions options;  // KeptState adds to the graph, to leave out a frozen base
  options.config.mutable_experimental()->set_disable_optimize_for_static_graph(true);
  Check(tf::LoadSavedModel(options, tf::RunOptions(), argv[1], {"serve"}, &model));
  std::optional<KeptState> kept;
  if (argc == 5) Check(kept.emplace(model, argv[4]).Open());

  const tf::Tensor source = Row<tf::tstring>(argv[2]), target = Row<tf::tstring>(argv[3]);
  const tf::Tensor state = Report(model, source);
  // With the state, a retry is safe.
  Call(model, "update", {{"source", source}, {"target", target}, {"expected_state", state}});
  if (kept) Check(kept->Save());
  Report(model, source);
}
