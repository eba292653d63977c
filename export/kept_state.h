// What a loaded export has learnt, in a folder that one host at a time may open.
// README.md describes the folder, which python_host.py reads and writes too.

#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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
  using Path = std::filesystem::path;
  static inline const std::string kSaved = "saved-";

  absl::Status LockAndRestore() {
    folder_ = std::filesystem::absolute(folder_);
    if (!folder_.has_filename()) folder_ = folder_.parent_path();  // it ended in a slash
    if (folder_.string().find_first_of("*?[") != std::string::npos) {
      return Refusal(folder_, "has *, ? or [, and TensorFlow cannot read such a path.");
    }
    if (absl::Status status = ReadLabel(); !status.ok()) return status;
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
    if (!file || !RunSaver(Saver().restore_op_name(), saved).ok()) {
      return Refusal(saved, "is damaged. Restore it from a backup.");
    }
    return absl::OkStatus();
  }

  void Write(const Path& draft) {
    std::filesystem::remove_all(draft);
    Require(mkdir(draft.c_str(), 0700) == 0);
    if (absl::Status status = RunSaver(Saver().save_tensor_name(), draft); !status.ok()) {
      throw std::runtime_error(status.ToString());
    }
    Require((std::ofstream(draft / "label") << label_).flush().good());
    for (const auto& file : std::filesystem::directory_iterator(draft)) {
      Require(chmod(file.path().c_str(), 0600) == 0);  // the memory holds users' text
      Sync(file.path());
    }
    Sync(draft);
  }

  // Every SavedModel has operations that save and restore its variables, and this names them.
  const tensorflow::SaverDef& Saver() const { return model_.meta_graph_def.saver_def(); }

  absl::Status RunSaver(const std::string& operation, const Path& saved) {
    const tensorflow::Tensor prefix(tensorflow::tstring((saved / "variables").string()));
    const std::string node = operation.substr(0, operation.find(':'));
    return model_.GetSession()->Run({{Saver().filename_tensor_name(), prefix}}, {}, {node}, nullptr);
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
  int descriptor_ = -1;  // of the folder, whose lock it holds
};
