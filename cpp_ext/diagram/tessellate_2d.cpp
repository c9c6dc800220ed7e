// Compiles the tessellator for the plane.
#include "diagram/tessellator.hpp"

namespace geomot {
template bool tessellate(Diagram<2>&, const Diagram<2>*, std::span<const double>, Team&);
}
