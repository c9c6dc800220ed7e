import inspect
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from oracles import row, unit_box
from shapes import ARCHIPELAGO, doughnut

import geomot as gm
from geomot._io.cell_writers import cell_colours
from geomot.plot.densities import draw_density


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def colour_at(ax, x, y):
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())
    column, height = ax.transData.transform([x, y]).astype(int)
    return pixels[-height, column, :3] / 255


def test_cells_have_their_colours_and_holes_stay_open():
    holed = shapely.box(0, 0, 1, 1) - shapely.box(0.1, 0.1, 0.3, 0.3)
    _, given = plt.subplots()
    ax = gm.plot.cells(gm.power_diagram(holed, row(0.25, 0.75)), given)
    assert ax is given
    assert_allclose(
        [colour_at(ax, 0.2, 0.8), colour_at(ax, 0.8, 0.8)], cell_colours(np.arange(2)), atol=0.01
    )
    assert_allclose(colour_at(ax, 0.2, 0.2), 1)


@pytest.mark.parametrize(
    "domain",
    [
        gm.Grid([[1, 9], [1, 1]], unit_box(2)),
        gm.Region([shapely.box(0, 0, 1, 0.5), shapely.box(0, 0.5, 1, 1)], [1, 9]),
        gm.Surface(([[0, 0], [1, 0], [1, 1], [0, 1]], [[0, 1, 2], [0, 2, 3]]), face_density=[1, 9]),
    ],
)
def test_denser_is_darker_and_the_right_way_up(domain):
    ax = gm.plot.cells(gm.power_diagram(domain, row(0.5)))
    assert colour_at(ax, 0.2, 0.8).sum() < colour_at(ax, 0.3, 0.1).sum() - 0.5


def test_arrows_and_convergence(rng):
    result = gm.transport(ARCHIPELAGO, rng.random((20, 2)))
    quiver = gm.plot.arrows(result).collections[0]
    assert_allclose(quiver.get_offsets() + np.c_[quiver.U, quiver.V], result.points)
    assert_allclose(gm.plot.convergence(result).lines[0].get_ydata(), result.history)


def test_a_section_shows_the_cells_at_its_height():
    cells = gm.power_diagram(unit_box(3), [[0.5, 0.2, 0.2], [0.5, 0.8, 0.2], [0.5, 0.5, 0.9]])
    ax = gm.plot.section(cells, position=0.1)
    assert_allclose(
        [colour_at(ax, 0.5, 0.2), colour_at(ax, 0.5, 0.8)], cell_colours(np.arange(2)), atol=0.01
    )


def test_patches_draw_the_whole_surface(rng):
    cells = gm.power_diagram(doughnut(), rng.random((20, 3)))
    ax = gm.plot.patches(cells, values=cells.volumes)
    ax.figure.canvas.draw()
    assert len(ax.collections[0].get_paths()) == len(cells.to_mesh().triangles[0])
    with pytest.raises(ValueError, match="use patches or section"):
        gm.plot.cells(cells)


def test_convergence_names_what_the_history_holds(rng):
    solved = gm.transport(unit_box(2), rng.random((5, 2)))
    assert gm.plot.convergence(solved).get_ylabel() == "largest relative mass error"
    assert gm.plot.convergence(gm.quantize(unit_box(2), 5)).get_ylabel() == "cost"


def test_a_new_domain_is_drawn_by_the_function_that_it_registers():
    class Tinted(gm.Box):
        pass

    @draw_density.register
    def draw_tinted(domain: Tinted, ax):
        ax.set_facecolor("red")

    assert_allclose(colour_at(gm.plot.density(Tinted([0, 0], [1, 1])), 0, 0), [1, 0, 0])


@pytest.mark.parametrize("name", gm.plot.__all__)
def test_each_function_documents_its_parameters_and_result(name):
    function = getattr(gm.plot, name)
    documented = re.findall(r"^(\w+) : ", inspect.getdoc(function), re.M)
    assert documented == list(inspect.signature(function).parameters)
    assert "Returns" in function.__doc__
