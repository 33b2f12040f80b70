"""glTF 2, as text or as GLB: the triangles of its scene."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from permanence.assets.formats.gltf_file import GltfFile
from permanence.assets.formats.gltf_materials import Painter
from permanence.assets.formats.reading import Reading

Z_UP_FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
TRIANGLES, STRIP, FAN = 4, 5, 6
INSTANCING = "EXT_mesh_gpu_instancing"


def inspect(mesh: Path) -> tuple[int, list[Path]]:
    file = GltfFile(mesh)
    corners = sum(
        file["accessors"][primitive.get("indices", primitive["attributes"]["POSITION"])]["count"]
        for node in file["nodes"]
        if "mesh" in node
        for primitive in file["meshes"][node["mesh"]]["primitives"]
    )
    return corners // 3, list(file.files().values())


def read(mesh: Path) -> Reading:
    file, reading = GltfFile(mesh), Reading()
    painter = Painter(file, reading)
    for node, file_from_node in _mesh_nodes(file, reading):
        if INSTANCING in node.get("extensions", {}):
            raise file.unsupported(INSTANCING)
        shape = file["meshes"][node["mesh"]]
        for primitive in shape["primitives"]:
            if primitive.get("mode", TRIANGLES) < TRIANGLES:
                continue
            vertices = _vertices(file, primitive, node.get("weights", shape.get("weights", [])), reading)
            faces = _faces(file, primitive, len(vertices), reading)
            if len(faces):
                reading.add(painter.paint(primitive, vertices, faces), Z_UP_FROM_Y_UP @ file_from_node)
    return reading


def _mesh_nodes(file: GltfFile, reading: Reading) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    from trimesh.scene.transforms import SceneGraph
    from trimesh.transformations import quaternion_matrix, translation_matrix

    graph, seen = SceneGraph(), set()
    roots = file["scenes"][file.document.get("scene", 0)].get("nodes", []) if file["scenes"] else []
    waiting = [(graph.base_frame, index) for index in roots]
    while waiting:
        parent, index = waiting.pop()
        if index in seen:
            raise ValueError("a node is in the scene twice")
        seen.add(index)
        node = file["nodes"][index]
        waiting += [(str(index), child) for child in node.get("children", [])]
        reading.revised |= "camera" in node and ("mesh" in node or bool(node.get("children")))
        matrix = np.array(node.get("matrix", np.eye(4)), float).reshape(4, 4).T
        matrix = matrix @ translation_matrix(node.get("translation", [0, 0, 0]))
        matrix = matrix @ quaternion_matrix(np.roll(node.get("rotation", [0, 0, 0, 1]), 1))
        graph.update(str(index), parent, matrix=matrix @ np.diag([*node.get("scale", [1, 1, 1]), 1]))
        if "mesh" in node:
            yield node, graph.get(str(index))[0]


def _vertices(file: GltfFile, primitive: dict[str, Any], weights: list[float], reading: Reading) -> np.ndarray:
    index = primitive["attributes"]["POSITION"]
    if "bufferView" not in file["accessors"][index] and primitive.get("extensions"):
        raise file.unsupported(next(iter(primitive["extensions"])))
    accessors = [file["accessors"][index] for index in primitive["attributes"].values()]
    reading.revised |= any("sparse" in item for item in accessors) or file["accessors"][index].get("normalized", False)
    vertices = file.array(index).astype(float)
    for weight, target in zip(weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            vertices, reading.revised = vertices + weight * file.array(target["POSITION"]), True
    return vertices


def _faces(file: GltfFile, primitive: dict[str, Any], vertices: int, reading: Reading) -> np.ndarray:
    from trimesh.util import triangle_strips_to_faces

    indices = (
        file.array(primitive["indices"]).ravel().astype(np.int64) if "indices" in primitive else np.arange(vertices)
    )
    if len(indices) and indices.max() >= vertices:
        raise ValueError("it has faces whose vertices are missing")
    if primitive.get("mode") == STRIP:
        return triangle_strips_to_faces([indices])
    if primitive.get("mode") == FAN:
        reading.revised = True
        return np.column_stack([np.full(len(indices) - 2, indices[0]), indices[1:-1], indices[2:]])
    return indices.reshape(-1, 3)
