"""Renderers behind one call. Each draws the same `Scene`."""

from permanence.assets.objects import AssetSet
from permanence.errors import unknown
from permanence.geometry.camera import Pinhole
from permanence.render.frames import Renderer

RENDERERS = ("raster", "pyrender", "cuda")


def make_renderer(name: str, assets: AssetSet, camera: Pinhole) -> Renderer:
    if name == "raster":
        from permanence.render.raster import RasterRenderer

        return RasterRenderer(assets, camera)
    if name == "pyrender":
        from permanence.render.reference import PyrenderRenderer

        return PyrenderRenderer(assets, camera)
    if name == "cuda":
        from permanence.render.cuda_support import require_cuda

        require_cuda()
        from permanence.render.cuda import CudaRenderer

        return CudaRenderer(assets, camera)
    raise unknown("renderer", name, RENDERERS)
