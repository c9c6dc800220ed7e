// The four edits, each made only if it folds no face and keeps the mesh near its source.
#pragma once

#include "remeshing/cavity.hpp"

namespace geomot {

// What an edit has to respect.
struct Guard {
  double cosine = 0.7;   // Of the most that a face may turn. If negative, it may turn over.
  double slack = 1;      // The error may rise to this multiple of the limit,
  double remaining = 1;  // and where it is above that already, to this share of itself.

  bool is_bold() const { return cosine < 0.5; }
  double allowed(double limit, double before) const {
    return greater(slack * limit, remaining * before);
  }
};

// Each thread needs its own.
class Editor {
 public:
  Editor(Mesh& mesh, const Source& source, const Guard& guard)
      : mesh_(mesh), source_(source), guard_(guard) {}

  // Where a step would take a vertex, on its patch or its curve.
  std::optional<Place> place_after(Id v, const Vec<3>& step) const;
  // The point of the source that is nearest to the middle of an edge, on its patch or its curve.
  std::optional<Place> middle_of(Id a, Id b) const;

  // The least `sin2_min_angle` of the faces that merging `a` into `b` changes. It is negative if
  // that folds one, or makes an edge of over `longest` times its length.
  double collapse_merit(Id a, Id b, double longest) const;

  bool try_move(Id v, const Place& place);
  bool try_split(Id a, Id b, const Place& place);
  // The error that `try_split` would leave, if it is allowed.
  std::optional<double> error_after_split(Id a, Id b, const Place& place);
  // For one with a merit.
  bool try_collapse(Id a, Id b);
  // `left` and `right` are as in `Mesh::flip`.
  bool try_flip(Id a, Wedge left, Wedge right);

 private:
  bool keeps_facing(const Shape& before, const Shape& after, const Vec<3>& around) const;
  bool keeps_curve(Id node, const std::optional<Place>& place) const;
  bool is_near_source(const Vec<3>& point, double distance) const;
  Vec<3> normal_at(Id v) const;

  Mesh& mesh_;
  const Source& source_;
  Guard guard_;
  Cavity cavity_;
};

}  // namespace geomot
