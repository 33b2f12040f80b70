"""Rigid-body simulation. The only package that imports PyBullet."""
