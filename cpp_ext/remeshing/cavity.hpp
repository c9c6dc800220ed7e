// The faces that an edit would replace, and the distance from their samples to the new ones.
//
// Hu, Yan, Bommes, Alliez and Benes (2017) guard each edit by such samples.
#pragma once

#include "remeshing/mesh.hpp"

namespace geomot {

class Cavity {
 public:
  void clear() {
    old_faces_.clear();
    new_faces_.clear();
    owners_.clear();
    error_before_ = 0;
  }

  void remove(const Mesh& mesh, Id face) {
    if (mesh.faces[face].first_sample == kNone) return;
    old_faces_.push_back(face);
    error_before_ = greater(error_before_, mesh.faces[face].error);
  }

  // Comes after the calls of `remove`. `face` is the number that the new one is going to have,
  // and the points must stay in place until the samples are assigned.
  void add(Id face, const Vec<3>& a, const Vec<3>& b, const Vec<3>& c) {
    if (!old_faces_.empty()) new_faces_.push_back({face, {&a, &b, &c}});
  }

  double error_before() const { return error_before_; }

  // Once the samples are assigned.
  double error_after() const {
    double most = 0;
    for (const NewFace& face : new_faces_) most = greater(most, face.squared_error);
    return std::sqrt(most);
  }

  // Gives each sample to a new face, and says whether all are within `allowed` of theirs.
  bool assign_within(const Mesh& mesh, double allowed) {
    if (new_faces_.empty()) return old_faces_.empty();
    std::size_t owner = 0;
    for (const Id face : old_faces_) {
      const auto heir = std::ranges::find(new_faces_, face, &NewFace::number);
      if (heir != new_faces_.end()) owner = heir - new_faces_.begin();
      for (Id k = mesh.faces[face].first_sample; k != kNone; k = mesh.samples[k].next) {
        const double square = find_owner(mesh.samples[k].point, allowed * allowed, owner);
        if (square > allowed * allowed) return false;
        new_faces_[owner].squared_error = greater(new_faces_[owner].squared_error, square);
        owners_.push_back({k, new_faces_[owner].number});
      }
    }
    return true;
  }

  // Comes after the edit, and hands the samples over as they were assigned.
  void commit(Mesh& mesh) const {
    for (const Id face : old_faces_) {
      mesh.faces[face].first_sample = kNone;
      mesh.faces[face].error = 0;
    }
    for (const NewFace& face : new_faces_) {
      double& error = mesh.faces[face.number].error;
      if (face.squared_error > error * error) error = std::sqrt(face.squared_error);
    }
    for (const auto& [sample, face] : owners_) {
      mesh.samples[sample].next = std::exchange(mesh.faces[face].first_sample, sample);
    }
  }

 private:
  struct NewFace {
    Id number;
    std::array<const Vec<3>*, 3> corners;
    double squared_error = 0;
    std::optional<Facet> set_up = std::nullopt;  // Many are never needed.

    const Facet& facet() {
      return set_up ? *set_up : set_up.emplace(*corners[0], *corners[1], *corners[2]);
    }
  };

  // Takes the first face from `owner` on that the point lies over and near enough, or else the
  // nearest. Returns the squared distance.
  double find_owner(const Vec<3>& x, double enough, std::size_t& owner) {
    const std::size_t count = new_faces_.size();
    for (std::size_t tries = 0, k = owner; tries < count; ++tries, k = k + 1 < count ? k + 1 : 0) {
      const Facet& facet = new_faces_[k].facet();
      const Barycentric weights = facet.barycentric(x);
      if (!facet.holds(weights)) continue;
      const double square = squared_norm(facet.at(weights) - x);
      if (square > enough) continue;
      owner = k;
      return square;
    }
    double least = kInfinity;
    for (std::size_t k = 0; k < count; ++k) {
      const double square = new_faces_[k].facet().squared_distance(x);
      if (square >= least) continue;
      least = square;
      owner = k;
    }
    return least;
  }

  std::vector<Id> old_faces_;
  std::vector<NewFace> new_faces_;
  std::vector<std::pair<Id, Id>> owners_;  // A sample and its new face.
  double error_before_ = 0;
};

}  // namespace geomot
