// Compiles the tessellator for space.
#include "diagram/tessellator.hpp"

namespace geomot {
template bool tessellate(Diagram<3>&, const Diagram<3>*, std::span<const double>, Team&);
}
