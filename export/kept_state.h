// What a loaded export has learnt, in a folder that one host at a time may open.
// README.md describes the folder, which python_host.py reads and writes too.

#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "tensorflow/cc/saved_model/loader.h"

// Let no update run during Open or Save. If either fails, the model is as it was.
// Load an export of a pretrained model with the options that cpp_host.cc gives.
class KeptState {
 public:
  KeptState(const tensorflow::SavedModelBundle& model, std::filesystem::path folder)
      : model_(model), folder_(std::move(folder)) {}
  KeptState(const KeptState&) = delete;
  KeptState& operator=(const KeptState&) = delete;
  ~KeptState() { Close(); }  // it does not save

  // Locks the folder, and restores the last save, if there is one.
  absl::Status Open() {
    absl::Status status;
    try {
      status = LockAndRestore();
    } catch (const std::system_error& error) {
      status = Refusal(folder_, std::string("cannot be opened: ") + error.what());
    }
    if (!status.ok()) Close();
    return status;
  }

  // Once it returns, the state is on disk. If it is interrupted, the last one stands.
  absl::Status Save() {
    if (descriptor_ < 0) return Refusal(folder_, "is not open.");
    const Path draft = folder_ / ".draft";
    std::error_code ignored;
    try {
      const auto earlier = Saves();
      Write(draft);
      const int64_t number = earlier.empty() ? 1 : earlier.rbegin()->first + 1;
      std::filesystem::rename(draft, folder_ / (kSaved + std::to_string(number)));
      Sync(folder_);
      for (const auto& saved : earlier) std::filesystem::remove_all(saved.second, ignored);
    } catch (const std::runtime_error& error) {
      std::filesystem::remove_all(draft, ignored);
      return Refusal(folder_, std::string("cannot be written: ") + error.what());
    }
    return absl::OkStatus();
  }

 private:
  using Node = tensorflow::NodeDef;
  using Path = std::filesystem::path;
  static inline const std::string kSaved = "saved-";

  absl::Status LockAndRestore() {
    folder_ = std::filesystem::absolute(folder_);
    if (!folder_.has_filename()) folder_ = folder_.parent_path();  // it ended in a slash
    if (folder_.string().find_first_of("*?[") != std::string::npos) {
      return Refusal(folder_, "has *, ? or [, and TensorFlow cannot read such a path.");
    }
    if (absl::Status status = ReadLabel(); !status.ok()) return status;
    if (absl::Status status = ChooseSaver(); !status.ok()) return status;
    std::filesystem::create_directories(folder_.parent_path());
    Require(mkdir(folder_.c_str(), 0700) == 0 || errno == EEXIST);
    Sync(folder_.parent_path());
    Close();
    Require((descriptor_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC)) >= 0);
    if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      Require(errno == EWOULDBLOCK);
      return Refusal(folder_, "is in use by another host.");
    }
    if (const auto saves = Saves(); !saves.empty()) return Restore(saves.rbegin()->second);
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (name[0] != '.' && name != "lost+found") {
        return Refusal(folder_, "holds other files. Give an empty folder.");
      }
    }
    return absl::OkStatus();
  }

  // Makes the label of this export's states, from the id in the metadata that `status` returns.
  absl::Status ReadLabel() {
    const auto found = model_.GetSignatures().find("status");
    if (found == model_.GetSignatures().end()) return absl::NotFoundError("No status signature.");
    tensorflow::Tensor ping(tensorflow::DT_INT32, tensorflow::TensorShape({1}));
    ping.flat<int32_t>()(0) = 0;
    std::vector<tensorflow::Tensor> results;
    const absl::Status status =
        model_.GetSession()->Run({{found->second.inputs().at("ping").name(), ping}},
                                 {found->second.outputs().at("metadata").name()}, {}, &results);
    if (!status.ok()) return status;
    const std::string metadata = results[0].flat<tensorflow::tstring>()(0);
    const std::string key = "\"export_id\": \"";
    const size_t start = metadata.find(key) + key.size(), end = metadata.find('"', start);
    label_ = "host state 1\nexport " + metadata.substr(start, end - start) + "\n";
    return absl::OkStatus();
  }

  absl::Status Restore(const Path& saved) {
    std::ifstream file(saved / "label");
    if (file && std::string(std::istreambuf_iterator<char>(file), {}) != label_) {
      return Refusal(saved, "belongs to another export. Give a new folder.");
    }
    // TensorFlow reads every tensor, and checks its checksum, before it assigns any.
    if (!file || !RunSaver(restore_, saved).ok()) {
      return Refusal(saved, "is damaged. Restore it from a backup.");
    }
    return absl::OkStatus();
  }

  void Write(const Path& draft) {
    std::filesystem::remove_all(draft);
    Require(mkdir(draft.c_str(), 0700) == 0);
    if (absl::Status status = RunSaver(save_, draft); !status.ok()) {
      throw std::runtime_error(status.ToString());
    }
    Require((std::ofstream(draft / "label") << label_).flush().good());
    for (const auto& file : std::filesystem::directory_iterator(draft)) {
      Require(chmod(file.path().c_str(), 0600) == 0);  // the memory holds users' text
      Sync(file.path());
    }
    Sync(draft);
  }

  // The SavedModel's own saver takes every variable, a pretrained model's frozen base too. Where
  // there is one, this adds to the session operations that save and restore only the others.
  absl::Status ChooseSaver() {
    const tensorflow::GraphDef& graph = model_.meta_graph_def.graph_def();
    const tensorflow::SaverDef& saver = model_.meta_graph_def.saver_def();
    // That saver calls a function with the path, and then with what each key stands for: the
    // variables, and last a constant that describes them.
    const std::string& output = saver.save_tensor_name();
    const Node& call = Named(graph.node(), output.substr(0, output.find(':')));
    const auto& functions = graph.library().function();
    const auto& body = std::find_if(functions.begin(), functions.end(), [&](const auto& each) {
                         return each.signature().name() == call.attr().at("f").func().name();
                       })->node_def();
    const auto& keys = Named(body, "SaveV2/tensor_names").attr().at("value").tensor().string_val();
    const auto& types = Named(body, "SaveV2").attr().at("dtypes").list();
    const auto is_frozen = [](const std::string& key) { return key.rfind("base/", 0) == 0; };
    save_ = call.name();
    restore_ = saver.restore_op_name();
    if (std::none_of(keys.begin(), keys.end(), is_frozen)) return absl::OkStatus();

    static std::atomic<int> count;
    const std::string scope = "kept_state_" + std::to_string(count++) + "/";
    tensorflow::GraphDef added;
    *added.mutable_versions() = graph.versions();
    const auto add = [&](const std::string& name, const std::string& operation,
                         const std::vector<std::string>& inputs, int type = 0) {
      Node* node = added.add_node();
      node->set_name(scope + name);
      node->set_op(operation);
      for (const auto& input : inputs) node->add_input(input);
      if (type) (*node->mutable_attr())["dtype"].set_type(tensorflow::DataType(type));
      return node;
    };
    const std::vector<std::string> file = {call.input(0), scope + "keys", scope + "slices"};
    Node *save = add("save", "SaveV2", file), *read = add("read", "RestoreV2", file);
    Node* restore = add("restore", "NoOp", {});
    std::vector<std::string> kept;
    for (int i = 0; i < keys.size(); ++i) {
      if (is_frozen(keys[i])) continue;
      const std::string number = std::to_string(kept.size()), input = call.input(i + 1);
      const int type = types.type(i);
      kept.push_back(keys[i]);
      for (Node* node : {save, read}) {
        (*node->mutable_attr())["dtypes"].mutable_list()->add_type(tensorflow::DataType(type));
      }
      if (keys[i] == "_CHECKPOINTABLE_OBJECT_GRAPH") {
        save->add_input(input);
        continue;
      }
      save->add_input(add("value_" + number, "ReadVariableOp", {input}, type)->name());
      const std::string stored = read->name() + ":" + number;
      restore->add_input(
          "^" + add("assign_" + number, "AssignVariableOp", {input, stored}, type)->name());
    }
    for (const std::string name : {"keys", "slices"}) {
      Node* constant = add(name, "Const", {}, tensorflow::DT_STRING);
      tensorflow::TensorProto* texts = (*constant->mutable_attr())["value"].mutable_tensor();
      texts->set_dtype(tensorflow::DT_STRING);
      texts->mutable_tensor_shape()->add_dim()->set_size(kept.size());
      for (const auto& key : kept) texts->add_string_val(name == "keys" ? key : "");
    }
    save_ = save->name();
    restore_ = restore->name();
    return model_.GetSession()->Extend(added);
  }

  template <typename Nodes>
  static const Node& Named(const Nodes& nodes, const std::string& name) {
    const auto has_name = [&](const Node& node) { return node.name() == name; };
    return *std::find_if(nodes.begin(), nodes.end(), has_name);
  }

  absl::Status RunSaver(const std::string& operation, const Path& saved) {
    const tensorflow::Tensor prefix(tensorflow::tstring((saved / "variables").string()));
    const std::string& path = model_.meta_graph_def.saver_def().filename_tensor_name();
    return model_.GetSession()->Run({{path, prefix}}, {}, {operation}, nullptr);
  }

  std::map<int64_t, Path> Saves() const {
    std::map<int64_t, Path> saves;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      if (name.rfind(kSaved, 0) != 0) continue;
      const std::string digits = name.substr(kSaved.size());
      const bool is_number = digits.find_first_not_of("0123456789") == std::string::npos;
      if (is_number && !digits.empty() && digits.size() <= 18) saves[std::stoll(digits)] = entry;
    }
    return saves;
  }

  void Close() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  }

  static void Sync(const Path& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    Require(descriptor >= 0);
    const bool is_synced = fsync(descriptor) == 0;
    close(descriptor);
    Require(is_synced);
  }

  static void Require(bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category());
  }

  static absl::Status Refusal(const Path& path, const std::string& reason) {
    return absl::FailedPreconditionError(path.string() + " " + reason);
  }

  const tensorflow::SavedModelBundle& model_;
  Path folder_;
  std::string label_;
  std::string save_, restore_;  // the names of two operations
  int descriptor_ = -1;  // of the folder, whose lock it holds
};
