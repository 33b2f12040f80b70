"""Every kind of mesh file against the colour and the shape that its specification gives it."""

import os
import struct

import numpy as np
import pytest
from mesh_files import (
    GOLD,
    MISREAD,
    OTHER,
    QUARTERS,
    REFUSED,
    SIZE,
    TEAL,
    UNCHANGED,
    binary_stl,
    edited,
    glb,
    obj,
    ply,
    renamed,
    rgb,
    stl,
    write,
)

from permanence import PermanenceError
from permanence.assets.folders import find_meshes
from permanence.assets.meshes import extent, load_parts, read_mesh
from permanence.assets.sets import load_assets
from permanence.assets.surface import normals_and_areas, sample_cloud

CASES = UNCHANGED | MISREAD | REFUSED


def only_mesh(folder, files):
    (mesh,) = find_meshes(write(folder, files)).values()
    return mesh


@pytest.mark.parametrize("name", CASES)
def test_a_box_has_its_size_and_its_colour(tmp_path, name):
    files, colour = CASES[name]
    parts = load_parts(only_mesh(tmp_path, files))
    np.testing.assert_allclose(extent(parts), SIZE, atol=1e-6)
    corners = np.concatenate([part.vertices[part.faces] for part in parts])
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(SIZE.prod(), rel=1e-4)  # closed, and facing outwards
    assert np.abs(sample_cloud(parts, 0.001).colours - colour).max() <= 2
